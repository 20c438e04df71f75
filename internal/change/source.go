package change

import (
	"slices"
	"strings"
	"unicode"
)

// source is the outline of a file, as far as it shows without preprocessing.
type source struct {
	path  string
	lines []line // by number
	// fragment is set if it does not stand by itself, as the rows of a table do not.
	fragment bool
}

type line struct {
	tokens     []string
	statements []*statement
	function   *function
	// arm is that of its first token, and group the innermost #if that it is in.
	arm   *arm
	group *group
}

// statement is a declaration, a directive, or a part of a function that runs as one.
type statement struct {
	first, last int
	tokens      []string
	// member is set within a struct, class, union or enum.
	member bool
	// group is set for the directives of a conditional.
	group *group
}

type function struct {
	name        string
	first, last int
	// constant is set for one that the compiler may run by itself.
	static, constant bool
}

// arm is the statements of a function that one branch leads to.
type arm struct {
	// guard is the line of the if, loop or switch, or zero.
	guard int
}

// group is the lines from an #if, #elif or #else to the #endif.
type group struct{ first, last int }

func (s *source) line(number int) *line {
	if number < 1 || number >= len(s.lines) {
		return new(line)
	}
	return &s.lines[number]
}

func (s *source) tokensIn(start, end int) (all []string) {
	for number := start; number < end; number++ {
		all = append(all, s.line(number).tokens...)
	}
	return all
}

// nextCode is the first line from a number on that has a token.
func (s *source) nextCode(number int) int {
	for number < len(s.lines) && len(s.line(number).tokens) == 0 {
		number++
	}
	return number
}

func (st *statement) isDirective(kinds ...string) bool {
	return len(st.tokens) > 1 && st.tokens[0] == "#" && (len(kinds) == 0 || slices.Contains(kinds, st.tokens[1]))
}

type braceKind uint8

const (
	inNamespace braceKind = iota
	inType
	inEnum
	inValue
	inCode
)

type brace struct {
	kind braceKind
	arm  *arm
	// parens is how many were open outside it, as for a lambda in a call.
	parens int
}

// position is what the parser must put back at an #else, whose lines stand in place of the earlier ones.
type position struct {
	braces   []brace
	parens   int
	function *function
}

type parser struct {
	*source
	position
	conditionals []conditional
	// open is the statement being read, and previous the last outside a function that had parentheses.
	open, previous *statement
	// guarded is the arm that the next statement starts, and lastGuard the guard of the arm that ended last.
	guarded   *arm
	lastGuard int
}

type conditional struct {
	position
	groups []*group
}

func parse(path, text string) *source {
	p := parser{source: &source{path: path, lines: make([]line, strings.Count(text, "\n")+2)}}
	var directive *statement
	latest := 0
	for next := range tokens(text) {
		if next.directive != latest && directive != nil {
			p.endDirective(directive)
			directive = nil
		}
		if latest = next.directive; latest == 0 {
			p.take(next)
		} else {
			directive = p.extend(directive, next)
		}
	}
	if directive != nil {
		p.endDirective(directive)
	}
	p.fragment = p.fragment || p.open != nil
	return p.source
}

func (p *parser) innermost() brace {
	if len(p.braces) == 0 {
		return brace{}
	}
	return p.braces[len(p.braces)-1]
}

// extend adds a token to a statement, or starts one.
func (p *parser) extend(st *statement, next token) *statement {
	at := p.line(next.line)
	if st == nil {
		st = &statement{first: next.line, member: p.innermost().kind == inType || p.innermost().kind == inEnum}
	}
	if st.last != next.line {
		at.statements = append(at.statements, st)
	}
	if len(at.tokens) == 0 {
		if at.arm = p.innermost().arm; p.guarded != nil {
			at.arm = p.guarded
		}
		if len(p.conditionals) > 0 {
			groups := p.conditionals[len(p.conditionals)-1].groups
			at.group = groups[len(groups)-1]
		}
	}
	if p.function != nil {
		at.function, p.function.last = p.function, next.line
	}
	st.last, st.tokens, at.tokens = next.line, append(st.tokens, next.text), append(at.tokens, next.text)
	return st
}

func (p *parser) endDirective(st *statement) {
	last := len(p.conditionals) - 1
	switch {
	case st.isDirective("if", "ifdef", "ifndef"):
		st.group = &group{first: st.first}
		p.conditionals = append(p.conditionals, conditional{position{slices.Clone(p.braces), p.parens, p.function}, []*group{st.group}})
	case last < 0:
	case st.isDirective("elif", "elifdef", "elifndef", "else"):
		c := &p.conditionals[last]
		st.group = &group{first: st.first}
		c.groups, p.position = append(c.groups, st.group), position{slices.Clone(c.braces), c.parens, c.function}
	case st.isDirective("endif"):
		for _, g := range p.conditionals[last].groups {
			g.last = st.last
		}
		p.conditionals = p.conditionals[:last]
	}
}

func (p *parser) take(next token) {
	p.open = p.extend(p.open, next)
	st, within := p.open, p.innermost()
	switch next.text {
	case "(":
		p.parens++
	case ")":
		p.parens = max(p.parens-1, 0)
		if within.kind == inCode && p.parens == 0 && slices.Contains([]string{"if", "for", "while", "switch"}, st.tokens[0]) {
			p.open, p.guarded = nil, &arm{st.first}
		}
	case "else":
		p.open, p.guarded = nil, &arm{p.lastGuard}
	case ":":
		if within.kind == inCode && (st.tokens[0] == "case" || st.tokens[0] == "default") {
			p.open, p.braces[len(p.braces)-1].arm = nil, &arm{within.arm.guard}
		} else if within.kind == inType && len(st.tokens) == 2 && slices.Contains([]string{"public", "protected", "private"}, st.tokens[0]) {
			p.open = nil
		}
	case ",":
		if within.kind == inEnum && p.parens == 0 {
			p.open = nil
		}
	case ";":
		if p.parens == 0 && within.kind != inValue {
			p.endStatement()
		}
	case "{":
		p.openBrace(next.line)
	case "}":
		p.closeBrace()
	}
}

func (p *parser) endStatement() {
	if p.function == nil && slices.Contains(p.open.tokens, "(") {
		p.previous = p.open
	}
	if p.guarded != nil {
		p.lastGuard = p.guarded.guard
	}
	p.open, p.guarded = nil, nil
}

func (p *parser) openBrace(number int) {
	st, within := p.open, p.innermost()
	head := outermost(st.tokens[:len(st.tokens)-1])
	has := func(words ...string) bool {
		return slices.ContainsFunc(head, func(word string) bool { return slices.Contains(words, word) })
	}
	next := brace{kind: inValue, arm: within.arm, parens: p.parens}
	takesParameters := has("(") && (!has("struct", "class", "union", "enum") || slices.Contains([]string{")", "const", "noexcept", "override"}, head[len(head)-1]))
	switch assigns := has("=") && !has("operator"); {
	case (within.kind == inValue || assigns) && (len(head) == 0 || head[len(head)-1] != ")" || !has("]")): // but for a lambda
	case p.function != nil:
		if next.kind = inCode; p.guarded != nil {
			next.arm = p.guarded
		}
	case has("namespace") || len(head) == 2 && head[0] == "extern":
		next.kind = inNamespace
	case takesParameters:
		next.kind, next.arm = inCode, p.startFunction(st, number)
	case has("enum"):
		next.kind = inEnum
	case has("struct", "class", "union"):
		next.kind = inType
	case len(head) == 0 && p.previous != nil: // the parameters were declared in the old style
		next.kind, next.arm = inCode, p.startFunction(p.previous, number)
	case len(head) == 0 || head[0] == ",": // a constructor's body, after braces that initialised its members
		next.kind, next.arm = inCode, p.startFunction(st, number)
	}
	if p.braces, p.parens = append(p.braces, next), 0; next.kind != inValue {
		p.open, p.guarded = nil, nil
	}
}

func (p *parser) startFunction(head *statement, number int) *arm {
	p.function = &function{first: head.first, last: number, static: slices.Contains(head.tokens, "static") && !head.member}
	p.function.constant = slices.Contains(head.tokens, "constexpr") || slices.Contains(head.tokens, "consteval")
	// Of several, the earlier are attributes or macros; but a constructor's members follow a colon.
	words := outermost(head.tokens)
	for i, word := range words[:len(words)-1] {
		if word == ")" && words[i+1] == ":" {
			break
		} else if isName(word) && words[i+1] == "(" {
			p.function.name = word
		}
	}
	p.fragment = p.fragment || len(words) == 1 && !slices.ContainsFunc(p.lines[:number+1], func(l line) bool { return l.function != nil })
	body := new(arm)
	for ; number >= head.first; number-- {
		p.line(number).function, p.line(number).arm = p.function, body
	}
	p.previous = nil
	return body
}

func (p *parser) closeBrace() {
	if len(p.braces) == 0 {
		p.open = nil
		return
	}
	closed := p.innermost()
	if p.braces, p.parens = p.braces[:len(p.braces)-1], closed.parens; closed.kind == inValue {
		return
	}
	if p.open, p.guarded = nil, nil; closed.kind == inCode {
		p.lastGuard = closed.arm.guard
	}
	if !slices.ContainsFunc(p.braces, func(b brace) bool { return b.kind == inCode }) {
		p.function = nil
	}
}

// outermost leaves out what lies within brackets, and the parameters of a template.
func outermost(words []string) (outer []string) {
	depth, angles := 0, 0
	for i, word := range words {
		switch {
		case word == "<" && (angles > 0 || i > 0 && words[i-1] == "template"):
			angles++
		case angles > 0:
			if word == ">" {
				angles--
			}
		case word == "(" || word == "[" || word == "{":
			if depth++; depth == 1 {
				outer = append(outer, word)
			}
		case word == ")" || word == "]" || word == "}":
			if depth = max(depth-1, 0); depth == 0 {
				outer = append(outer, word)
			}
		case depth == 0:
			outer = append(outer, word)
		}
	}
	return outer
}

var keywords = strings.Fields(`alignas auto bool break case char class const constexpr continue decltype default delete do double else
	enum extern final float for goto if inline int long namespace noexcept operator override return short signed sizeof static
	static_assert _Static_assert struct switch throw typedef union unsigned using void volatile while __attribute__`)

func isName(word string) bool {
	return word != "" && !unicode.IsDigit(rune(word[0])) && !strings.ContainsFunc(word, func(r rune) bool { return !isWordRune(r) }) &&
		!slices.Contains(keywords, word)
}

// declared lists the names that a statement declares, defines or assigns to.
func (st *statement) declared() (names []string) {
	if st.isDirective("define", "undef") && len(st.tokens) > 2 {
		return st.tokens[2:3]
	} else if st.isDirective() || st.tokens[0] == "return" || slices.Contains(st.tokens, "namespace") {
		return nil
	}
	if i := slices.Index(st.tokens, "("); i >= 0 && i+2 < len(st.tokens) && st.tokens[i+1] == "*" && isName(st.tokens[i+2]) {
		return st.tokens[i+2 : i+3] // a pointer to a function
	}
	words, inValue := append(outermost(st.tokens), ";", ";"), false
	for i, word := range words[:len(words)-2] {
		qualifies := words[i+1] == ":" && words[i+2] == ":"
		if inValue = word == "=" || inValue && word != ","; !inValue && !qualifies && isName(word) && strings.Contains("[=;,(:{}", words[i+1]) {
			names = append(names, word)
		}
	}
	return names
}
