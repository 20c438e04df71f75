package split

import "strings"

// longestLiteral is, in bytes, the longest structure that is spelt out at each use.
const longestLiteral = 64

// unifyTypes makes one type of those with the same fields, and a short one a literal. Which of
// several such types the linker has chosen depends on the other units of the program.
func (m *module) unifyTypes(types []*entity) {
	byBody, spellings := map[string]*entity{}, map[*entity]string{}
	var spell func(e *entity) string
	spell = func(e *entity) string {
		if spelling, known := spellings[e]; known {
			return spelling
		}
		_, fields, _ := strings.Cut(strings.TrimSuffix(e.text[len(e.token):], "\n"), " = type ")
		body, from := "", 0
		for start, end := range tokens(fields) {
			body, from = body+fields[from:start]+spell(m.entities[fields[start:end]]), end
		}
		body += fields[from:]
		switch {
		case body == "opaque":
			spellings[e] = e.token
		case len(body) <= longestLiteral && !strings.Contains(body, "%"):
			spellings[e], e.literal = body, body
		case byBody[body] != nil:
			spellings[e] = byBody[body].token
		default:
			spellings[e], byBody[body], e.text = e.token, e, e.token+" = type "+body+"\n"
		}
		return spellings[e]
	}
	for _, e := range types {
		if spelling := spell(e); e.literal == "" {
			m.entities[e.token] = m.entities[spelling]
		}
	}
}
