// Package report shows a campaign to people and tools: in the terminal, as one
// HTML file, and as SARIF. Whatever comes from the target, its file names or
// its output is shown as text, and never acts as markup or a control sequence.
package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"lurcher/internal/program"
)

// Text makes s safe to show on one line: control characters, marks that turn
// the direction of writing, and invalid UTF-8 are spelled out.
func Text(s string) string {
	if plain(s) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if plain(s[:size]) {
			out.WriteRune(r)
		} else {
			out.WriteString(hexEscapes(s[:size]))
		}
		s = s[size:]
	}
	return out.String()
}

func plain(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func hexEscapes(s string) string {
	var out strings.Builder
	for i := range len(s) {
		fmt.Fprintf(&out, `\x%02x`, s[i])
	}
	return out.String()
}

// sourceText is Text for a line of source, where a tab is only white space.
func sourceText(line string) string {
	const tabStop = 8
	text := ""
	for i, part := range strings.Split(line, "\t") {
		if i > 0 {
			text += strings.Repeat(" ", tabStop-ansi.StringWidth(text)%tabStop)
		}
		text += Text(part)
	}
	return text
}

// SafeJSON escapes the control characters that JSON allows in strings but a terminal acts on.
func SafeJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r < unicode.MaxASCII || unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// ShellCommand quotes words so that pasting the line into a shell gives them back.
func ShellCommand(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(word)
	}
	return strings.Join(quoted, " ")
}

func shellWord(word string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+/.,:@", r)
	}
	switch {
	case word != "" && !strings.ContainsFunc(word, special):
		return word
	case plain(word):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return "$'" + Text(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word)) + "'"
}

// Position is the safe file:line:column of pos, relative to the current folder
// if it lies within it.
func Position(pos program.Position) string {
	if here, err := os.Getwd(); err == nil && here != "/" {
		pos.File, _ = relativeTo(here, pos.File)
	}
	return Text(pos.String())
}

// relativeTo shortens a path that lies within root, and tells whether it does.
func relativeTo(root, path string) (string, bool) {
	if rel, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rel) {
		return rel, true
	}
	return path, false
}

// palette colours text, or leaves it alone.
type palette bool

func paletteFor(w io.Writer) palette { return palette(isTerminal(w) && os.Getenv("NO_COLOR") == "") }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func sizeOf(w io.Writer) (width, height int) {
	if file, ok := w.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
	}
	return 80, 24
}

// wrapped is Text for an indented sentence. It stays one line except on a terminal.
func wrapped(w io.Writer, sentence string) string {
	const indent = "    "
	if !isTerminal(w) {
		return Text(sentence)
	}
	width, _ := sizeOf(w)
	return strings.ReplaceAll(ansi.Wordwrap(Text(sentence), width-len(indent)-1, ""), "\n", "\n"+indent)
}

func (p palette) paint(style ansi.Style, text string) string {
	if !p {
		return text
	}
	return style.Styled(text)
}

func (p palette) bold(text string) string  { return p.paint(ansi.Style{}.Bold(), text) }
func (p palette) faint(text string) string { return p.paint(ansi.Style{}.Faint(), text) }

func (p palette) severity(severity program.Severity, text string) string {
	colors := map[program.Severity]ansi.BasicColor{program.High: ansi.Red, program.Medium: ansi.Yellow, program.Low: ansi.Cyan}
	return p.paint(ansi.Style{}.Bold().ForegroundColor(colors[severity]), text)
}

// count writes a number with its thousands parted by commas.
func count[N int | uint32 | uint64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// plural writes a count and its noun.
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

func clock(seconds float64) string {
	return (time.Duration(seconds) * time.Second).String()
}

func percent(part, whole float64) string {
	if whole <= 0 {
		return "0%"
	}
	return fmt.Sprintf("%.0f%%", 100*part/whole)
}
