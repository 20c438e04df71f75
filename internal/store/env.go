package store

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A value given through --env may be a secret, and folders get cached and
// published. So the folder keeps the names alone, and a placeholder stands for
// the value wherever the program or the fuzzer has copied it.

const placeholderStart = "${lurcher:"

// A short value, such as 1 or yes, is common in text and inputs that never came from it.
const (
	// shortestWord is the shortest value that is taken out of text where it stands alone.
	shortestWord = 4
	// shortestSecret is the shortest that is taken out wherever it occurs, even in an input.
	shortestSecret = 8
)

// variable is one setting of the program's environment.
type variable struct {
	name, value string
}

func (v variable) placeholder() string { return placeholderStart + v.name + "}" }

// HoldsPlaceholder reports whether a saved input lacks a value from --env, so
// that only Lurcher can run it.
func HoldsPlaceholder(input []byte) bool { return bytes.Contains(input, []byte(placeholderStart)) }

// SavedEnv gives the NAME=VALUE settings that Lurcher 0.1 left in campaign.json.
func (c *Campaign) SavedEnv() []string { return c.savedEnv }

// splitEnv leaves only names in Env, and returns the settings that had values.
func (c *Campaign) splitEnv() (settings []string) {
	var names []string
	for _, setting := range c.Env {
		name, _, hasValue := strings.Cut(setting, "=")
		if hasValue {
			settings = append(settings, setting)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	c.Env = names
	return settings
}

// UseEnv makes settings, each NAME=VALUE or a bare name, the campaign's
// variables. The values stay out of all that the folder writes, and go back into
// the inputs that it reads. It must come before any concurrent use.
func (f *Folder) UseEnv(settings []string) {
	f.Campaign.Env = settings
	f.withhold(f.Campaign.splitEnv())
}

// withhold adds values; of two with one name, inputs get the later.
func (f *Folder) withhold(settings []string) {
	for _, setting := range settings {
		if name, value, _ := strings.Cut(setting, "="); value != "" {
			f.withheld = append(f.withheld, variable{name, value})
		}
	}
}

// longestFirst orders the variables for replacing, since one value may hold another.
func (f *Folder) longestFirst() []variable {
	return slices.SortedStableFunc(slices.Values(f.withheld), func(a, b variable) int { return len(b.value) - len(a.value) })
}

// Redact takes the withheld values out of text.
func (f *Folder) Redact(text string) string {
	for _, v := range f.longestFirst() {
		// A message may quote the value, or hold only one of its lines.
		quoted := strconv.Quote(v.value)
		for _, form := range append([]string{v.value, quoted[1 : len(quoted)-1]}, strings.Split(v.value, "\n")...) {
			switch {
			case len(form) >= shortestSecret:
				text = strings.ReplaceAll(text, form, v.placeholder())
			case len(form) >= shortestWord:
				text = replaceWord(text, form, v.placeholder())
			}
		}
		text = replaceWord(text, v.name+"="+v.value, v.name+"="+v.placeholder())
	}
	return text
}

// replaceWord replaces word where it is no part of a longer one, or of a placeholder.
func replaceWord(text, word, by string) string {
	joins := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])) || text[at] == '_')
	}
	var out strings.Builder
	done := 0
	for {
		offset := strings.Index(text[done:], word)
		if offset < 0 {
			return out.String() + text[done:]
		}
		start, end := done+offset, done+offset+len(word)
		if joins(start-1) || joins(end) || strings.HasSuffix(text[:start], placeholderStart) {
			out.WriteString(text[done:end])
		} else {
			out.WriteString(text[done:start] + by)
		}
		done = end
	}
}

// Redacted returns a copy of a finding without the withheld values.
func (f *Folder) Redacted(finding *Finding) *Finding {
	redacted := *finding
	redacted.Message, redacted.Fault = f.Redact(finding.Message), f.Redact(finding.Fault)
	redacted.Options = mapWords(finding.Options, f.conceal)
	if finding.Explanation != nil {
		explanation := *finding.Explanation
		explanation.Text, explanation.Condition = f.Redact(explanation.Text), f.Redact(explanation.Condition)
		explanation.Fields = slices.Clone(explanation.Fields)
		for i, field := range explanation.Fields {
			explanation.Fields[i].Value = f.Redact(field.Value)
		}
		redacted.Explanation = &explanation
	}
	return &redacted
}

// conceal gives an input as it is saved. The fuzzer learns a value that the
// program compares with its input.
func (f *Folder) conceal(input []byte) []byte {
	for _, v := range f.longestFirst() {
		if len(v.value) >= shortestSecret && bytes.Contains(input, []byte(v.value)) {
			input = bytes.ReplaceAll(input, []byte(v.value), []byte(v.placeholder()))
		}
	}
	return input
}

// reveal undoes conceal.
func (f *Folder) reveal(saved []byte) []byte {
	for _, v := range slices.Backward(f.withheld) {
		if HoldsPlaceholder(saved) {
			saved = bytes.ReplaceAll(saved, []byte(v.placeholder()), []byte(v.value))
		}
	}
	return saved
}

// readInput reads a saved input as the program is to get it.
func (f *Folder) readInput(path string) ([]byte, error) {
	saved, err := readRegular(path)
	return f.reveal(saved), err
}

// ShownInput reads a finding's input without the withheld values.
func (f *Folder) ShownInput(id string) ([]byte, error) {
	saved, err := readRegular(f.InputPath(id))
	return f.conceal(saved), err
}
