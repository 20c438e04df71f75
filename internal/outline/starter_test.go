package outline_test

import (
	"slices"
	"strings"
	"testing"

	"lurcher/internal/llvm"
	"lurcher/internal/outline"
	"lurcher/internal/testprog"
)

const library = `
#include <stdio.h>
#include <string.h>
struct stream { const char *in; char *out; long left; };
struct node { struct node *next; int value; };
static void pump(struct stream *s) { while (s->left--) *s->out++ = *s->in++; }

int apart(const char *in, char *out, int size, int room) { for (int i = 0; i < size && i < room; i++) out[i] = in[i]; return 0; }
int through_fields(char *out, long *room, const char *in, long size) {
  struct stream s;
  s.in = in, s.out = out, s.left = size < *room ? size : *room;
  pump(&s);
  return *room = size;
}
int string(const char *in, int flags, int *result) { return *result = strlen(in) + flags; }
int optional(const char *in, long size, const char **end) { if (end) *end = in + size; return in[0]; }
int with_state(struct node *state, const char *in, long size) { return state->next->value + in[size]; }
int list(const struct node *list, int index) { return list->next->value + index; }
int by_name(const char *name) { return fopen(name, "r") != 0; }
int fill(char *out, long size) { memset(out, 0, size); return 0; }
`

func TestStartersPassWhatEachFunctionUses(t *testing.T) {
	module := testprog.Module(t, "c", library, "-gline-tables-only")
	functions := outline.Unfuzzed(outline.Read(module, func(llvm.Value) bool { return true }), nil)
	for name, want := range map[string]string{
		"apart":          "apart(data, argument2, size, sizeof argument2);",
		"through_fields": "through_fields(argument1, &argument2, data, size);",
		"string":         "string(terminated, 0, argument3);",
		"optional":       "optional(data, size, NULL);",
		"with_state":     "FILL IN",
		"list":           "", "by_name": "", "fill": "",
	} {
		at := slices.IndexFunc(functions, func(f outline.Function) bool { return f.Name == name })
		if at < 0 {
			t.Fatalf("%s is not among %v", name, functions)
		}
		starter := outline.NewStarter(module, functions[at:at+1])
		if (starter == nil) != (want == "") || starter != nil && !strings.Contains(starter.Source, want) {
			t.Errorf("%s: want %q in %+v", name, want, starter)
		}
	}
}
