package mutate

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"lurcher/internal/textfile"
)

// The limits of a dictionary: bytes in a token, and tokens.
const (
	MaxToken  = 1024
	MaxTokens = 1 << 18
)

// Dictionary is a set of tokens for mutations to insert. The zero value is
// empty, and it is safe for concurrent use.
type Dictionary struct {
	mutex  sync.Mutex
	known  map[string]struct{}
	tokens atomic.Pointer[[][]byte]
}

// Add adds copies of tokens, and returns how many were new. It leaves out those
// that are empty or over a limit.
func (d *Dictionary) Add(tokens ...[]byte) (added int) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.known == nil {
		d.known = make(map[string]struct{})
	}
	list := d.Tokens()
	for _, token := range tokens {
		if _, ok := d.known[string(token)]; ok || len(token) == 0 || len(token) > MaxToken || len(list) == MaxTokens {
			continue
		}
		d.known[string(token)] = struct{}{}
		list = append(list, slices.Clone(token))
		added++
	}
	d.tokens.Store(&list)
	return added
}

// Tokens returns the tokens in the order of adding. The caller must not change them.
func (d *Dictionary) Tokens() [][]byte {
	if list := d.tokens.Load(); list != nil {
		return *list
	}
	return nil
}

// Len is the number of tokens.
func (d *Dictionary) Len() int { return len(d.Tokens()) }

// LoadDictionary returns a new Dictionary with the tokens that Load finds at path.
func LoadDictionary(path string) (*Dictionary, error) {
	d := new(Dictionary)
	if err := d.Load(path); err != nil {
		return nil, err
	}
	return d, nil
}

// Load adds a dictionary file in the format of AFL++ and libFuzzer, or a folder
// with a token in each file. FILE@N takes the file's tokens up to level N.
func (d *Dictionary) Load(path string) error {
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
	if info.IsDir() {
		tokens, err = readTokenFolder(path)
	} else {
		tokens, err = readTokenFile(path, level)
	}
	if err != nil {
		return err
	}
	if d.Len()+len(tokens) > MaxTokens {
		return fmt.Errorf("%s: the dictionaries have more than %d tokens: use fewer", path, MaxTokens)
	}
	d.Add(tokens...)
	return nil
}

func readTokenFolder(folder string) ([][]byte, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var tokens [][]byte
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			continue
		}
		if info.Size() > MaxToken {
			return nil, fmt.Errorf("%s: a token has at most %d bytes, and each file of a dictionary folder is one token", path, MaxToken)
		}
		token, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

func readTokenFile(path string, maxLevel int) (tokens [][]byte, err error) {
	err = textfile.ReadLines(path, func(line string) error {
		if line[0] == '#' {
			return nil
		}
		token, level, err := parseToken(line)
		if err == nil && level <= maxLevel {
			tokens = append(tokens, token)
		}
		return err
	})
	return tokens, err
}

var levelPattern = regexp.MustCompile(`@(\d{1,9})(\[\d+\])?[\s=]*$`)

// parseToken reads name@level="value", where the name and level are optional.
func parseToken(line string) (token []byte, level int, err error) {
	name, rest, opened := strings.Cut(line, `"`)
	value, closed := strings.CutSuffix(rest, `"`)
	if !opened || !closed {
		return nil, 0, errors.New(`expected "token" or name="token", with nothing after the closing quote`)
	}
	if match := levelPattern.FindStringSubmatch(name); match != nil {
		if level, err = strconv.Atoi(match[1]); err != nil {
			return nil, 0, err
		}
	}
	if token, err = unescape([]byte(value)); err == nil && len(token) > MaxToken {
		err = fmt.Errorf("the token has %d bytes, and the limit is %d", len(token), MaxToken)
	}
	return token, level, err
}

func unescape(value []byte) (token []byte, err error) {
	for {
		plain, rest, escaped := bytes.Cut(value, []byte{'\\'})
		token = append(token, plain...)
		if !escaped {
			return token, nil
		}
		if len(rest) > 0 && (rest[0] == '\\' || rest[0] == '"') {
			token, value = append(token, rest[0]), rest[1:]
			continue
		}
		if len(rest) >= 3 && rest[0] == 'x' {
			if b, err := strconv.ParseUint(string(rest[1:3]), 16, 8); err == nil {
				token, value = append(token, byte(b)), rest[3:]
				continue
			}
		}
		return nil, errors.New(`a backslash must start \\, \" or \xNN (write a new line as \x0a)`)
	}
}
