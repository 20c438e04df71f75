package seeds

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gopkg.in/ini.v1"

	"lurcher/internal/execute"
	"lurcher/internal/textfile"
)

const (
	// noMemoryLimit is more than any machine has.
	noMemoryLimit = 1 << 50
	// longestTimeout is OSS-Fuzz's own. A run without any would never give its worker back.
	longestTimeout = 25 * time.Second
)

// iniSyntax takes a comment after a value, and a quoted value, as OSS-Fuzz does
// by passing its options through a shell.
var iniSyntax = ini.LoadOptions{SpaceBeforeInlineComment: true, IgnoreContinuation: true}

// readOptions parses each line alone, so that an odd one has a number and costs no other.
func (s *SideFiles) readOptions() (err error) {
	var section string
	var asan []string
	s.Warnings, err = textfile.ReadLeniently(s.Options, func(line string) error {
		parsed, err := ini.LoadSources(iniSyntax, []byte(strings.ReplaceAll(line, "\t", " ")))
		if err != nil || strings.ContainsRune(line, 0) {
			if line[0] == '[' {
				section = ""
			}
			return errors.New("line skipped: expected [section] or key = value")
		}
		if line[0] == '[' {
			names := parsed.SectionStrings()
			section = strings.ToLower(strings.TrimSpace(names[len(names)-1]))
		}
		for _, setting := range parsed.Section("").Keys() {
			switch key, value := setting.Name(), setting.Value(); section {
			case "":
				return errors.New("line skipped: a section such as [libfuzzer] must come first")
			case "libfuzzer":
				return s.setEngineOption(strings.ToLower(key), value)
			case "asan":
				asan = append(asan, key+"="+value)
			case "env":
				s.Env = append(s.Env, key+"="+value)
			default:
				s.Ignored = append(s.Ignored, section+"."+key)
			}
		}
		return nil
	})
	if len(asan) > 0 {
		s.Env = append(s.Env, "ASAN_OPTIONS="+strings.Join(asan, ":"))
	}
	return err
}

func (s *SideFiles) setEngineOption(key, value string) error {
	if key == "dict" {
		return s.setDictionary(value)
	}
	if key != "max_len" && key != "timeout" && key != "rss_limit_mb" {
		s.Ignored = append(s.Ignored, "libfuzzer."+key)
		return nil
	}
	// No number holds these, so a comment needs no space before it.
	number, _, _ := strings.Cut(strings.ReplaceAll(value, ";", "#"), "#")
	n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 32)
	switch {
	case err != nil:
		return fmt.Errorf("line skipped: %s must be a whole number, not %q", key, value)
	case key == "max_len":
		s.MaxLen = int(min(n, execute.MaxInput))
	case key == "timeout" && n == 0:
		s.Timeout = longestTimeout
		return fmt.Errorf("every run has a time-out, so 0 is taken as %v: give --timeout for another", longestTimeout)
	case key == "timeout":
		s.Timeout = time.Duration(n) * time.Second
	case n == 0:
		s.MemoryLimit = noMemoryLimit
	default:
		s.MemoryLimit = min(int64(n)<<20, noMemoryLimit)
	}
	return nil
}

func (s *SideFiles) setDictionary(name string) error {
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(filepath.Dir(s.Options), name)
	}
	if _, err := os.Stat(path); err != nil || name == "" {
		return fmt.Errorf("line skipped: there is no dictionary %q beside this file", name)
	}
	s.Dictionary = path
	return nil
}
