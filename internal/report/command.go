package report

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/argv"
	"lurcher/internal/program"
	"lurcher/internal/seeds"
	"lurcher/internal/store"
)

// folderCommand is a command of Lurcher's on a campaign folder.
func folderCommand(verb, dir, argument string) string {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return ShellCommand("lurcher", verb, dir, argument)
}

// ReplayCommand is the shell command that reproduces a finding.
func ReplayCommand(folder *store.Folder, finding *store.Finding) string {
	return folderCommand("replay", folder.Dir, finding.ID)
}

// TargetCommand is the shell command that gives a finding's input to the user's
// own program, for a debugger or a sanitizer build.
func TargetCommand(folder *store.Folder, finding *store.Finding, harness bool) string {
	folder = folder.Of(finding.ID)
	dir, inputs := otherWorkDir(folder.Campaign), inputPaths(folder, finding)
	for i := range inputs {
		if absolute, err := filepath.Abs(inputs[i]); err == nil && dir != "" {
			inputs[i] = absolute
		}
	}
	return inFolder(dir, runCommand(folder.Campaign, finding.Options, inputs, harness, func(word string) string { return word }))
}

// publicTargetCommand is TargetCommand for a shell in the root.
func (c *Campaign) publicTargetCommand(finding *store.Finding) string {
	dir, rooted := below(c.Root, c.Folder.Campaign.WorkDir)
	if !rooted {
		dir = "."
	}
	inputs := inputPaths(c.Folder, finding)
	for i := range inputs {
		inputs[i], _ = filepath.Rel(dir, c.inPublicFolder(inputs[i])) // both are local
	}
	return inFolder(dir, runCommand(c.Folder.Of(finding.ID).Campaign, finding.Options, inputs, c.Harness(), c.publicWord))
}

// needsReplay reports whether a finding's input is saved without a value from
// --env, so that the program cannot be given the file.
func needsReplay(folder *store.Folder, finding *store.Finding) bool {
	input, err := folder.ShownInput(finding.ID)
	return err == nil && store.HoldsPlaceholder(append(input, strings.Join(finding.Options, " ")...))
}

func inputPaths(folder *store.Folder, finding *store.Finding) []string {
	return append(folder.EarlierPaths(finding), folder.InputPath(finding.ID))
}

func inFolder(dir, command string) string {
	if dir == "" || dir == "." {
		return command
	}
	return "(" + ShellCommand("cd", dir) + " && " + command + ")"
}

// otherWorkDir is the folder that the campaign's command starts from, unless that is the present one or is gone.
func otherWorkDir(campaign store.Campaign) string {
	there, err := os.Stat(campaign.WorkDir)
	if here, _ := os.Stat("."); err != nil || os.SameFile(here, there) {
		return ""
	}
	return campaign.WorkDir
}

// runCommand gives the inputs to the campaign's program in order. Each word from the campaign passes through shown.
func runCommand(campaign store.Campaign, options, inputs []string, harness bool, shown func(string) string) string {
	path := campaign.Command[0]
	if !filepath.IsAbs(path) {
		path = filepath.Join(campaign.WorkDir, path)
	}
	var words []string
	for _, word := range campaign.Command {
		words = append(words, shown(word))
	}
	// A folder from lurcher build stands for a program, but a shell cannot run it.
	exported := program.Build{Dir: path}
	if _, err := os.Stat(exported.Sanitize()); err == nil {
		words[0] = strings.TrimSuffix(words[0], "/") + "/" + filepath.Base(exported.Sanitize())
	}
	env := envPrefix(campaign, path, shown)
	placed := strings.Contains(strings.Join(words, " "), "@@")
	if harness && !placed {
		return env + ShellCommand(append(words, inputs...)...)
	}
	var runs []string
	for i, input := range inputs {
		run := make([]string, len(words))
		for i, word := range words {
			run[i] = strings.ReplaceAll(word, "@@", input)
		}
		if at := slices.Index(campaign.Command[1:], argv.Marker) + 1; at > 0 {
			run = slices.Replace(run, at, at+1, options...)
		} else {
			run = slices.Insert(run, 1, options...) // the campaign has since been resumed without the marker
		}
		switch {
		case harness:
			// A harness takes further files as arguments, and so keeps its state.
			return env + ShellCommand(append(run, inputs[i+1:]...)...)
		case placed:
			runs = append(runs, env+ShellCommand(run...))
		default:
			runs = append(runs, env+ShellCommand(run...)+" < "+ShellCommand(input))
		}
	}
	return strings.Join(runs, "; ")
}

// envPrefix sets the variables from the program's .options file, and has the
// shell insist on those from --env.
func envPrefix(campaign store.Campaign, path string, shown func(string) string) string {
	var words []string
	beside, _ := seeds.Beside(path) // replay names what is wrong with the file
	for _, setting := range beside.Env {
		words = append(words, ShellCommand(shown(setting)))
	}
	for _, name := range campaign.Env {
		// Lurcher 0.1 saved the two sorts together.
		if slices.ContainsFunc(campaign.SavedEnv(), func(saved string) bool {
			return strings.HasPrefix(saved, name+"=") && slices.Contains(beside.Env, saved)
		}) {
			continue
		}
		if shellName.MatchString(name) {
			words = append(words, name+`="${`+name+`?}"`)
		} else {
			words = append(words, ShellCommand(name)+`="$(printenv `+ShellCommand(name)+`)"`)
		}
	}
	if len(words) == 0 {
		return ""
	}
	return "env " + strings.Join(words, " ") + " "
}

var shellName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
