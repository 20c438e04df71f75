package instrument_test

import (
	"slices"
	"strings"
	"testing"

	"lurcher/internal/instrument"
	"lurcher/internal/testprog"
)

func TestFindOptions(t *testing.T) {
	const head = `#include <argp.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
`
	for name, c := range map[string]struct{ language, source, options, values string }{
		"getopt_long": {"c", `
static const char *const colours[] = {"red", "green"};
static struct { int depth, other; } settings;
int main(int argc, char **argv) {
  static const char *letters = "+ab:c::";
  struct option table[] = {{"depth", 1, 0, 'd'}, {"all", 0, 0, 'a'}, {0}};
  while (getopt_long(argc, argv, letters, table, 0) != -1) {
    settings.depth = atoi(optarg);
    sscanf(optarg, "%dx%d", &argc, &argc);
    for (int i = 0; i < 2; i++)
      settings.other += strcmp(colours[i], optarg);
  }
  return puts("see -z") + (settings.depth == 4242);
}`, "--all --depth: -a -b: -c::", "4242 %dx%d red green"},
		"argp": {"c", `
static error_t parse(int key, char *value, struct argp_state *state) { return !strcmp(value, "fast"); }
static struct argp_option table[] = {{"speed", 's', "HOW", 0, "-x"}, {0}};
static struct argp parser = {table, parse};
int main(int argc, char **argv) { return argp_parse(&parser, argc, argv, 0, 0, 0); }`, "--speed? -s?", "fast"},
		"by hand": {"c", `
static int is(const char *a, const char *b) { return !strcmp(a, b); }
int main(int argc, char **argv) {
  while (*++argv)
    switch ((*argv)[1]) {
    case 'q': return is(*argv + 2, "list");
    }
}`, "--list? -list? -q? list?", "q list"},
		"from help": {"c++", `int main(int, char **) { return puts("usage: a-b [-n N] --wide|--size=N"); }`, "--size? --wide? -n?", ""},
		"none":      {"c", `int main(void) { return puts("-n"); }`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			line := instrument.FindOptions(testprog.Module(t, c.language, head+c.source))
			var options []string
			for _, option := range line.Options {
				options = append(options, option.Name+[]string{"?", "", ":", "::"}[option.Value])
			}
			if got := strings.Join(options, " "); got != c.options {
				t.Errorf("the options are %q, want %q", got, c.options)
			}
			for _, value := range strings.Fields(c.values) {
				if !slices.Contains(line.Values, value) {
					t.Errorf("%q is not among the values %q", value, line.Values)
				}
			}
		})
	}
}
