package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/campaign"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/seeds"
)

func init() { register(newFuzzCommand) }

// fuzzFlags are the flags that only `lurcher fuzz` has.
type fuzzFlags struct {
	session           sessionFlags
	cluster           clusterFlags
	config            campaign.Config
	dictionaries      []string
	policy, all       string
	syncDir, syncName string
}

func newFuzzCommand() *cobra.Command {
	var f fuzzFlags
	cmd := &cobra.Command{
		Use:   "fuzz [-i SEEDS] [-o DIR] [flags] -- PROG [ARGS]",
		Short: "Look for bugs by mutating and solving inputs",
		Long: "Runs a campaign on a program built with 'lurcher cc'. @@ stands for the input file; without it\n" +
			"the input goes to standard input, or to LLVMFuzzerTestOneInput. @options stands for options that\n" +
			"Lurcher finds in the program, and chooses together with the file. The same -o resumes.\n" +
			"With --all in place of the program, it runs every harness in a folder as one project.\n\n" +
			"Exit status: 1 if the folder holds a finding at or above --fail-on, 2 on trouble, else 0.",
		Example: `  lurcher fuzz -i seeds -o out --time 10m -- ./readelf -a @@
  lurcher fuzz -i seeds -o out -- ./tiffcrop @options @@ out.tif
  lurcher fuzz --all build/fuzz -o out --time 1h
  lurcher fuzz --all build/fuzz -o out --diff origin/main --baseline out --stop-at-first --time 10m
  lurcher fuzz --no-mutate --sync afl-out -o out -- ./readelf -a @@
  lurcher fuzz --listen 127.0.0.1:4222 -i seeds -o out -- ./readelf -a @@
  lurcher fuzz --join nats://127.0.0.1:4222 -o out2 -- ./readelf -a @@`,
		RunE: f.run,
	}
	f.session.add(cmd)
	f.session.diff.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.all, "all", "", "fuzz every harness in this `folder` and below it")
	flags.StringArrayVarP(&f.dictionaries, "dictionary", "x", nil, "a dictionary `file` or folder of tokens, or FILE@LEVEL as in AFL++; may be repeated")
	flags.IntVar(&f.config.MaxLen, "max-len", campaign.DefaultMaxLen, "the size in `bytes` that inputs may grow to")
	flags.BoolVar(&f.config.NoMutate, "no-mutate", false, "solve only; without --sync or other machines, end when nothing is left to solve")
	flags.BoolVar(&f.config.NoSolve, "no-solve", false, "mutate only")
	flags.BoolVar(&f.config.NoVerify, "no-verify", false, "flip branches, but solve no checks")
	var policies []string
	for _, policy := range schedule.Policies {
		policies = append(policies, string(policy))
	}
	flags.StringVar(&f.policy, "policy", policies[0], "the `rule` that picks inputs to trace: "+strings.Join(policies, ", "))
	completeWith(cmd, "policy", policies...)
	flags.StringVar(&f.syncDir, "sync", "", "exchange inputs with the AFL++ campaign in this output `folder`")
	flags.StringVar(&f.syncName, "sync-name", "lurcher", "this campaign's `name` in the --sync folder")
	f.cluster.add(cmd)
	return cmd
}

func (f *fuzzFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.config.NoMutate && f.config.NoSolve {
		return errors.New("--no-mutate with --no-solve leaves nothing to do: drop one")
	}
	if f.config.MaxLen < 1 || f.config.MaxLen > execute.MaxInput {
		return fmt.Errorf("--max-len %d: use 1 to %d", f.config.MaxLen, execute.MaxInput)
	}
	if f.config.Policy, err = schedule.ParsePolicy(f.policy); err != nil {
		return err
	}
	f.config.Dictionary = new(mutate.Dictionary)
	for _, path := range f.dictionaries {
		if err := f.config.Dictionary.Load(path, noter(cmd)); err != nil {
			return err
		}
	}
	all := cmd.Flags().Changed("all")
	if all {
		if err := f.checkAll(cmd, args); err != nil {
			return err
		}
	}
	if err := f.cluster.prepare(cmd); err != nil {
		return err
	}
	defer func() { err = firstTrouble(err, f.cluster.close()) }()
	if all {
		return f.runAll(cmd)
	}
	return f.session.run(cmd, args, f.config, func(config *campaign.Config) (func() error, error) {
		if err := useSideFiles(cmd, f.session.target.beside, config, config.Display.Note); err != nil {
			return nil, err
		}
		return f.joinPartners(cmd, config)
	})
}

// useSideFiles takes up the seeds, dictionary and options that lie beside the program.
func useSideFiles(cmd *cobra.Command, beside seeds.SideFiles, config *campaign.Config, note func(string)) error {
	if beside.Corpus != "" {
		note("using the seeds in " + beside.Corpus)
		config.Seeds = append(config.Seeds, beside.Corpus)
	}
	if beside.MaxLen > 0 && !cmd.Flags().Changed("max-len") {
		config.MaxLen = min(beside.MaxLen, execute.MaxInput)
	}
	if beside.Dictionary == "" {
		return nil
	}
	note("using the dictionary " + beside.Dictionary)
	return config.Dictionary.Load(beside.Dictionary, note)
}

// joinPartners connects the campaign to other fuzzers, and returns how to leave them.
func (f *fuzzFlags) joinPartners(cmd *cobra.Command, config *campaign.Config) (leave func() error, err error) {
	leaveCluster, err := f.cluster.join(cmd, config)
	if err != nil || f.syncDir == "" {
		return leaveCluster, err
	}
	sync, err := seeds.OpenSync(f.syncDir, f.syncName)
	if err != nil {
		return nil, errors.Join(err, leaveCluster())
	}
	config.Partners = append(config.Partners, sync)
	return func() error { return errors.Join(sync.Close(), leaveCluster()) }, nil
}
