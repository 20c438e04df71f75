package seeds

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/textfile"
)

// SideFiles is what OSS-Fuzz's conventions put beside a target T. What is absent
// is zero.
type SideFiles struct {
	// Corpus is the path of T_seed_corpus.zip.
	Corpus string
	// Dictionary is the path of T.dict, or of the one that T.options names.
	Dictionary string
	// Options is the path of T.options, from which the rest comes.
	Options     string
	MaxLen      int
	Timeout     time.Duration
	MemoryLimit int64
	// Env is for execute.Target: the [env] section, and [asan] as ASAN_OPTIONS.
	Env []string
	// Ignored names the settings that mean nothing to Lurcher, as section.key.
	Ignored []string
}

// Beside finds the side files of the program at path.
func Beside(path string) (SideFiles, error) {
	var side SideFiles
	for suffix, field := range map[string]*string{
		"_seed_corpus.zip": &side.Corpus, ".dict": &side.Dictionary, ".options": &side.Options,
	} {
		if _, err := os.Stat(path + suffix); err == nil {
			*field = path + suffix
		} else if !errors.Is(err, fs.ErrNotExist) {
			return SideFiles{}, err
		}
	}
	if side.Options == "" {
		return side, nil
	}
	return side, side.readOptions()
}

func (s *SideFiles) readOptions() error {
	var section string
	var asan []string
	err := textfile.ReadLines(s.Options, func(line string) error {
		if line[0] == '#' || line[0] == ';' {
			return nil
		}
		if name, ok := strings.CutPrefix(line, "["); ok {
			if name, _, ok = strings.Cut(name, "]"); !ok {
				return errors.New("the section's name has no closing ]")
			}
			section = strings.ToLower(strings.TrimSpace(name))
			return nil
		}
		at := strings.IndexAny(line, "=:")
		if at < 1 || strings.ContainsRune(line, 0) {
			return errors.New("expected [section] or key = value")
		}
		key, value := strings.TrimSpace(line[:at]), strings.TrimSpace(line[at+1:])
		switch section {
		case "":
			return errors.New("a section such as [libfuzzer] must come first")
		case "libfuzzer":
			return s.setEngineOption(strings.ToLower(key), value)
		case "asan":
			asan = append(asan, key+"="+value)
		case "env":
			s.Env = append(s.Env, key+"="+value)
		default:
			s.Ignored = append(s.Ignored, section+"."+key)
		}
		return nil
	})
	if len(asan) > 0 {
		s.Env = append(s.Env, "ASAN_OPTIONS="+strings.Join(asan, ":"))
	}
	return err
}

func (s *SideFiles) setEngineOption(key, value string) error {
	var set func(int64)
	switch key {
	case "dict":
		if s.Dictionary = value; !filepath.IsAbs(value) {
			s.Dictionary = filepath.Join(filepath.Dir(s.Options), value)
		}
		if _, err := os.Stat(s.Dictionary); err != nil || value == "" {
			return fmt.Errorf("there is no dictionary %q beside this file", value)
		}
		return nil
	case "max_len":
		set = func(n int64) { s.MaxLen = int(min(n, execute.MaxInput)) }
	case "timeout":
		set = func(n int64) { s.Timeout = time.Duration(n) * time.Second }
	case "rss_limit_mb":
		set = func(n int64) { s.MemoryLimit = n << 20 }
	default:
		s.Ignored = append(s.Ignored, "libfuzzer."+key)
		return nil
	}
	n, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		return fmt.Errorf("%s must be a whole number, not %q", key, value)
	}
	set(int64(n))
	return nil
}
