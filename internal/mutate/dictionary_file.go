package mutate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"lurcher/internal/textfile"
)

// Load adds a dictionary file in the format of AFL++ and libFuzzer, or a folder
// with a token in each file. FILE@N takes the file's tokens up to level N. As in
// AFL++, an odd line gives a warning, and the other tokens are used.
func (d *Dictionary) Load(path string, warn func(string)) error {
	level := 0
	info, err := os.Stat(path)
	if at := strings.LastIndexByte(path, '@'); err != nil && at > 0 {
		if n, notNumber := strconv.Atoi(path[at+1:]); notNumber == nil {
			path, level = path[:at], n
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot read the dictionary (%w): name a file or a folder of tokens", err)
	}
	var tokens [][]byte
	var warnings []string
	if info.IsDir() {
		tokens, warnings, err = readTokenFolder(path)
	} else {
		tokens, warnings, err = readTokenFile(path, level)
	}
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		warn(warning)
	}
	if len(tokens) == 0 {
		warn(path + ": the dictionary gives no token")
	}
	if d.Len()+len(tokens) > MaxTokens {
		return fmt.Errorf("%s: the dictionaries have more than %d tokens: use fewer", path, MaxTokens)
	}
	d.Add(tokens...)
	return nil
}

func readTokenFolder(folder string) (tokens [][]byte, warnings []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, err
		}
		if !info.Mode().IsRegular() {
			continue
		}
		if info.Size() > MaxToken {
			warnings = append(warnings, fmt.Sprintf("%s: skipped: each file of a dictionary folder is one token, of at most %d bytes", path, MaxToken))
			continue
		}
		token, err := os.ReadFile(path)
		if err != nil {
			return nil, nil, err
		}
		tokens = append(tokens, token)
	}
	return tokens, warnings, nil
}

func readTokenFile(path string, maxLevel int) (tokens [][]byte, warnings []string, err error) {
	warnings, err = textfile.ReadLeniently(path, func(line string) error {
		if line[0] == '#' {
			return nil
		}
		token, level, oddity := parseToken(line)
		if len(token) > 0 && level <= maxLevel {
			tokens = append(tokens, token)
		}
		return oddity
	})
	return tokens, warnings, err
}

var (
	levelPattern     = regexp.MustCompile(`@(\d{1,9})(\[\d+\])?[\s=]*$`)
	commentedPattern = regexp.MustCompile(`^((?:[^"\\]|\\.)*)"\s*#`)
)

// parseToken reads name@level="value", where the name and level are optional. An
// odd line gives its token too, if it is plain what was meant.
func parseToken(line string) (token []byte, level int, oddity error) {
	name, rest, _ := strings.Cut(line, `"`)
	value, closed := strings.CutSuffix(rest, `"`)
	if !closed {
		match := commentedPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, 0, errors.New(`line skipped: expected "token" or name="token", with nothing after the closing quote`)
		}
		value = match[1]
	}
	if match := levelPattern.FindStringSubmatch(name); match != nil {
		level, _ = strconv.Atoi(match[1]) // nine digits fit
	}
	token, standard := unescape(value)
	switch {
	case len(token) > MaxToken:
		return nil, 0, fmt.Errorf("line skipped: the token has %d bytes, and the limit is %d", len(token), MaxToken)
	case !standard:
		return token, level, fmt.Errorf(`read as %.40q, but a backslash should start \\, \" or \xNN`, token)
	}
	return token, level, nil
}

// unescape also takes C's escapes of one letter, and any other backslash as itself.
func unescape(value string) (token []byte, standard bool) {
	const letters, meanings = `\"abfnrtv0'`, "\\\"\a\b\f\n\r\t\v\x00'"
	for standard = true; ; {
		plain, rest, escaped := strings.Cut(value, `\`)
		if token = append(token, plain...); !escaped {
			return token, standard
		}
		if len(rest) >= 3 && rest[0] == 'x' {
			if b, err := strconv.ParseUint(rest[1:3], 16, 8); err == nil {
				token, value = append(token, byte(b)), rest[3:]
				continue
			}
		}
		if rest == "" || strings.IndexByte(letters, rest[0]) < 0 {
			token, value, standard = append(token, '\\'), rest, false
			continue
		}
		token, value = append(token, meanings[strings.IndexByte(letters, rest[0])]), rest[1:]
		standard = standard && (rest[0] == '\\' || rest[0] == '"')
	}
}
