package report

import (
	"html/template"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

// cLexer knows just enough of C and C++ to colour them. Chroma's own lexers are
// not used, because their package takes longer to start than a small compile,
// and every lurcher cc would pay for it.
var cLexer = sync.OnceValue(func() chroma.Lexer {
	keywords := strings.Fields(`auto bool break case catch char class const constexpr continue default delete do double
		else enum extern float for goto if inline int long namespace new private protected public return short signed
		sizeof static struct switch template this throw try typedef typename union unsigned using virtual void volatile while`)
	return chroma.MustNewLexer(&chroma.Config{Name: "C"}, func() chroma.Rules {
		return chroma.Rules{"root": {
			{Pattern: chroma.Words(``, `\b`, keywords...), Type: chroma.Keyword},
			{Pattern: `[A-Za-z_]\w*[^\w"'/#]*|[^\w"'/#]+`, Type: chroma.Text},
			{Pattern: `//.*|/\*[\s\S]*?\*/`, Type: chroma.Comment},
			{Pattern: `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.]*`, Type: chroma.Literal},
			{Pattern: `#\w+`, Type: chroma.Keyword},
			{Pattern: `[\s\S]`, Type: chroma.Text},
		}}
	})
})

// highlight gives the markup of each line. It is the only place where the report
// builds HTML by hand, and every token passes through the escaper.
func highlight(lines []string) ([]template.HTML, error) {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = sourceText(line)
	}
	tokens, err := chroma.Tokenise(cLexer(), nil, strings.Join(safe, "\n"))
	if err != nil {
		return nil, err
	}
	tags := map[chroma.TokenType]string{chroma.Keyword: "b", chroma.Comment: "i", chroma.Literal: "u"}
	var page strings.Builder
	for _, token := range tokens {
		text := template.HTMLEscapeString(token.Value)
		if tag := tags[token.Type]; tag != "" {
			text = "<" + tag + ">" + strings.ReplaceAll(text, "\n", "</"+tag+">\n<"+tag+">") + "</" + tag + ">"
		}
		page.WriteString(text)
	}
	marked := make([]template.HTML, len(lines))
	for i, line := range strings.SplitN(page.String(), "\n", len(lines)) {
		marked[i] = template.HTML(line)
	}
	return marked, nil
}
