package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/execute"
	"lurcher/internal/seeds"
	"lurcher/internal/store"
)

// A campaign folder keeps only the names of the variables from --env, so a
// command that goes back to it must come by their values again.

func addEnvFlag(cmd *cobra.Command, settings *[]string) {
	cmd.Flags().StringArrayVar(settings, "env", nil, "set `NAME=VALUE` for the program; may be repeated")
}

func checkEnv(settings []string) error {
	for _, setting := range settings {
		if strings.IndexByte(setting, '=') < 1 {
			return fmt.Errorf("--env %q: use NAME=VALUE", setting)
		}
	}
	return nil
}

// settingOf finds the setting of a variable that takes effect, which is the last.
func settingOf(name string, settings []string) (string, bool) {
	for _, setting := range slices.Backward(settings) {
		if strings.HasPrefix(setting, name+"=") {
			return setting, true
		}
	}
	return "", false
}

// recallEnv completes the settings given with those of the campaign's other
// variables, and names the ones that have no value. Options are the settings
// from the program's .options file.
func recallEnv(cmd *cobra.Command, campaign *store.Campaign, given, options []string) (settings, missing []string) {
	for _, name := range campaign.Env {
		_, isGiven := settingOf(name, given)
		saved, isSaved := settingOf(name, campaign.SavedEnv())
		value, isSet := os.LookupEnv(name)
		switch {
		case isGiven || isSaved && slices.Contains(options, saved):
		case isSaved:
			note(cmd, fmt.Sprintf("using the saved value of %s, which leaves the folder when that is next written: give it with --env from then on", name))
			settings = append(settings, saved)
		case isSet:
			note(cmd, fmt.Sprintf("using the value of %s from the environment", name))
			settings = append(settings, name+"="+value)
		default:
			missing = append(missing, name)
		}
	}
	return append(settings, given...), missing
}

func missingEnvError(names []string) error {
	return fmt.Errorf("the findings were made with --env %s, and the folder keeps no values: give --env %s=VALUE, or set that in the environment",
		strings.Join(names, ", "), strings.Join(names, "=VALUE --env "))
}

// reopenEnv gives the environment in which to judge a folder's findings on the program at path.
func reopenEnv(cmd *cobra.Command, folder *store.Folder, path string, given []string) ([]string, error) {
	if err := checkEnv(given); err != nil {
		return nil, err
	}
	beside, err := seeds.Beside(path)
	if err != nil {
		return nil, err
	}
	settings, missing := recallEnv(cmd, &folder.Campaign, given, beside.Env)
	if findings, err := folder.SoundFindings(); err != nil {
		return nil, err
	} else if len(missing) > 0 && len(findings) > 0 {
		return nil, missingEnvError(missing)
	}
	folder.UseEnv(slices.Concat(missing, settings))
	return slices.Concat(beside.Env, settings), nil
}

// resumeEnv gives the target the variables of the campaign in dir, if there is
// one, and returns what the folder is to know of them.
func (f *targetFlags) resumeEnv(cmd *cobra.Command, dir string, target *execute.Target) ([]string, error) {
	// If it cannot be read, store.Create says why or mends it.
	folder, _ := store.Open(dir)
	if folder == nil {
		return f.env, nil
	}
	findings, err := folder.SoundFindings()
	if err != nil || len(findings) == 0 && folder.Damage() == nil {
		return f.env, err
	}
	settings, missing := recallEnv(cmd, &folder.Campaign, f.env, f.beside.Env)
	if len(missing) > 0 {
		// On another build the findings are replayed, and would pass for fixed.
		if slices.ContainsFunc(findings, func(old *store.Finding) bool { return old.BuildID != target.Build.BuildID }) {
			return nil, missingEnvError(missing)
		}
		note(cmd, "the findings were made with --env "+strings.Join(missing, ", ")+", which this session runs without")
	}
	target.Env = slices.Concat(f.beside.Env, settings)
	return slices.Concat(missing, settings), nil
}
