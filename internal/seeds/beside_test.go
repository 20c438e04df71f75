package seeds

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lurcher/internal/execute"
)

const options = `# für alle
[libfuzzer]
dict = other.dict
max_len=4096
timeout: 25
rss_limit_mb = 512
close_fd_mask = 3

[asan]
detect_leaks=0
; why
quarantine_size_mb = 10
[env]
NAME = a=b:ü
`

func TestBeside(t *testing.T) {
	for _, text := range []string{options, "\ufeff" + strings.ReplaceAll(options, "\n", "\r\n\r\n")} {
		root := tree(t, "t.options", text, "t.dict", "", "other.dict", "", "t_seed_corpus.zip", "", "u.dict", "")
		for name, want := range map[string]SideFiles{
			"t": {
				Corpus: root + "/t_seed_corpus.zip", Dictionary: root + "/other.dict", Options: root + "/t.options",
				MaxLen: 4096, Timeout: 25 * time.Second, MemoryLimit: 512 << 20,
				Env:     []string{"NAME=a=b:ü", "ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=10"},
				Ignored: []string{"libfuzzer.close_fd_mask"},
			},
			"u": {Dictionary: root + "/u.dict"},
			"v": {},
		} {
			got, err := Beside(root + "/" + name)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", name, err, diff)
			}
		}
	}
}

func TestValuesAsOSSFuzzTakesThem(t *testing.T) {
	for _, value := range []string{"16  # why", "16\t; why", "16#why", `"16"`, "'16'", `"16" # why`} {
		root := tree(t, "t.options", "[ libFuzzer ] # engine\n  max_len = "+value+"\ndict = \"a #b\" # words\nrss_limit_mb = 0\n[env]\nA = x#y;%(z)s\\", "a #b", "")
		want := SideFiles{
			Options: root + "/t.options", Dictionary: root + "/a #b", MaxLen: 16, MemoryLimit: noMemoryLimit, Env: []string{`A=x#y;%(z)s\`},
		}
		got, err := Beside(root + "/t")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", value, err, diff)
		}
	}
}

func TestOddOptionsAreNamedAndCostNoOther(t *testing.T) {
	for text, want := range map[string]string{
		"max_len = 1":                 "t.options:1: line skipped: a section",
		"[libfuzzer":                  "t.options:1: line skipped: expected",
		"[libfuzzer]\nmax_len":        "t.options:2: line skipped: expected",
		"[libfuzzer]\n\nmax_len = -1": "t.options:3: line skipped: max_len must be a whole number",
		"[libfuzzer]\ndict = absent":  `t.options:2: line skipped: there is no dictionary "absent"`,
		"[libfuzzer]\ntimeout = 0":    "t.options:2: every run has a time-out",
	} {
		root := tree(t, "t.options", text+"\n[libfuzzer]\nmax_len = 7", "t.dict", "")
		got, err := Beside(root + "/t")
		if err != nil || got.MaxLen != 7 || got.Dictionary != root+"/t.dict" || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], want) {
			t.Errorf("%q: %+v, error %v", text, got, err)
		}
	}
}

func FuzzOptions(f *testing.F) {
	f.Add(strings.Replace(options, "dict", "#", 1))
	f.Fuzz(func(t *testing.T, text string) {
		side, err := Beside(tree(t, "t.options", text) + "/t")
		if err != nil {
			wantError(t, err, "t.options:")
		} else if side.MaxLen < 0 || side.MaxLen > execute.MaxInput || side.Timeout < 0 || side.MemoryLimit < 0 {
			t.Fatalf("%+v", side)
		}
	})
}
