package argv

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/program"
)

func joined(line string) []byte { return Join([]byte("file"), strings.Fields(line)) }

func lineOf(input []byte) string { return strings.Join(Words(input), " ") }

func TestSplitUndoesJoin(t *testing.T) {
	for _, words := range [][]string{nil, {""}, {"-n", "5", "a b", "--type=text/plain"}} {
		input := Join([]byte("\x00file\x1e"), words)
		if file, got := Split(input); string(file) != "\x00file\x1e" || !slices.Equal(got, words) || !bytes.HasPrefix(input, file) {
			t.Errorf("%q came back as %q and %q", words, file, got)
		}
	}
}

func TestAnyEditLeavesATidyInput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		input := Join(joined("-a 1")[:random.IntN(90)], []string{"-n", "5"})
		for range random.IntN(4) {
			at := random.IntN(len(input))
			input = slices.Replace(input, at, at+random.IntN(2), "\x00\x1e/a\xf5"[random.IntN(5)])
		}
		tidy := Tidy(input)
		if file, words := Split(tidy); !bytes.Equal(Join(file, words), tidy) || Check(words) != nil || lineOf(input) != lineOf(tidy) {
			t.Fatalf("%q became %q", input, tidy)
		}
	}
}

func TestNoWordLeadsOutOfTheFolder(t *testing.T) {
	for word, want := range map[string]string{
		"/dev/tty": "_dev/tty", "-o/dev/tty": "-o_dev_tty", "--to=/proc": "--to=_proc", "a/../b": "a_.__b", "--dir=..": "--dir=._", "in:/x": "in:_x", "~/x": "~_x", "a\nb\xff": "a_b_",
	} {
		if got := lineOf(Join(nil, []string{word})); got != want || Check([]string{word}) == nil {
			t.Errorf("%q became %q, want %q and a refusal", word, got, want)
		}
	}
}

func TestTame(t *testing.T) {
	const want = "--utf16 -n 1 --size=1k -j1 -r 1 3,0-1 -t UTF-16 -sha256 -bs1 a=1"
	if got := lineOf(Tame(joined("--utf16 -n -5 --size=4000k -j99 -r 1e9 3,0-0x7f -t UTF-16 -sha256 -bs2000000 a=77"), 9)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMinimize(t *testing.T) {
	got, err := Minimize(joined("-a -n 100 --name=xxxxxxbxxxxxxxxxxxxx --verbose -z 5"), func(input []byte) (bool, error) {
		line := lineOf(input)
		return strings.Contains(line, "-n 10") && strings.Contains(line, "b") && strings.Contains(line, "--name=") && !strings.HasSuffix(line, "x --verbose"), nil
	})
	if line := lineOf(got); err != nil || !strings.HasPrefix(line, "-n 10 --name=") || len(line) > 20 || string(File(got)) != "file" {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestMutationLeavesOutWhatOnlyInforms(t *testing.T) {
	c := NewCatalogue(program.CommandLine{
		Options: []program.Option{{Name: "--help"}, {Name: "--mode", Value: program.RequiredValue}, {Name: "-v", Value: program.NoValue}},
		Values:  []string{"fast"},
	})
	paths := map[string]Result{"--help": {Path: 1, Succeeds: true}, "--mode=fast": {Path: 2, Reads: true}, "-v": {Path: 3, Reads: true}}
	for probe, ok := c.Probe(); ok; probe, ok = c.Probe() {
		c.Learn(probe, paths[probe.Words[0]])
	}
	random, counts := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for range 2000 {
		for _, word := range c.Mutate(random, []string{"--help"}, []string{"--help"}) {
			counts[word]++
		}
	}
	if counts["--help"] > 0 || counts["--mode=fast"] < 500 || counts["-v"] < 500 {
		t.Errorf("--help, --mode=fast and -v came %d, %d and %d times", counts["--help"], counts["--mode=fast"], counts["-v"])
	}
}
