package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/commands.md")

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if !strings.Contains(cmd.Example, "lurcher "+cmd.Name()) && !strings.Contains(cmd.Example, "lurcher-"+cmd.Name()) {
			t.Errorf("the help of %s has no example of it", cmd.Name())
		}
		for line := range strings.Lines(cmd.Example) {
			if _, rest, ok := strings.Cut(line, "lurcher "+cmd.Name()+" "); ok {
				if err := cmd.ParseFlags(strings.Fields(rest)); err != nil {
					t.Errorf("the example %q: %v", line, err)
				}
			}
		}
	}
}

func TestCommandsPageFollowsTheHelp(t *testing.T) {
	const path, marker = "../../docs/commands.md", "<!-- Made from the help by: go test ./internal/cli -run CommandsPage -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(page), marker)
	want := head + marker
	for _, cmd := range newRootCommand().Commands() {
		if !cmd.Hidden {
			want += reference(cmd)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(page), want); diff != "" {
		t.Errorf("docs/commands.md is out of date: run this test with -update\n%s", diff)
	}
}

func reference(cmd *cobra.Command) string {
	text := fmt.Sprintf("\n## %s\n\n`lurcher %s`\n\n%s.\n", cmd.Name(), cmd.Use, cmd.Short)
	if cmd.Long != "" {
		text += "\n" + cmd.Long + "\n"
	}
	text += "\n```sh\n" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:] + "\n```\n"
	if cmd.Flags().HasAvailableFlags() {
		text += "\n| Flag | Meaning | Default |\n|---|---|---|\n"
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		name, preset := strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(value)), f.DefValue
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if preset == "false" || preset == "[]" || preset == "0" {
			preset = ""
		}
		if !f.Hidden {
			text += fmt.Sprintf("| `%s` | %s | %s |\n", name, strings.ReplaceAll(usage, "|", `\|`), preset)
		}
	})
	return text
}
