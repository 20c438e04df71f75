package seeds

import (
	"errors"
	"io/fs"
	"os"
	"time"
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
	// Warnings name the odd lines of T.options.
	Warnings []string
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
	err := side.readOptions()
	return side, err
}
