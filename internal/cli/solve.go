package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"lurcher/internal/concolic"
	"lurcher/internal/derive"
	"lurcher/internal/report"
	"lurcher/internal/solve"
)

func init() { register(newSolveCommand) }

// solverFlags choose the rungs of the solver's ladder.
type solverFlags struct {
	mode       string
	smtTimeout time.Duration
}

func (f *solverFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.mode, "solver", "all", "the `rungs` to use: all, fast (no Z3) or z3")
	f.smtTimeout = solve.DefaultSMTTimeout
	cmd.Flags().Var((*withUnit)(&f.smtTimeout), "smt-timeout", "the time that Z3 gets for a task")
	completeWith(cmd, "solver", "all", "fast", "z3")
}

func (f *solverFlags) options() (solve.Options, error) {
	mode, known := map[string]solve.Mode{"all": solve.All, "fast": solve.Fast, "z3": solve.Z3}[f.mode]
	if !known {
		return solve.Options{}, fmt.Errorf("unknown solver %q: use all, fast or z3", f.mode)
	}
	if f.smtTimeout < time.Millisecond {
		return solve.Options{}, errors.New("--smt-timeout must be at least 1ms")
	}
	return solve.Options{Solver: mode, SMTTimeout: f.smtTimeout}, nil
}

// solveFlags are the flags of `lurcher solve`.
type solveFlags struct {
	target     targetFlags
	solver     solverFlags
	config     concolic.FlipConfig
	dir        string
	randomSeed uint64
	asJSON     *bool
}

func newSolveCommand() *cobra.Command {
	var f solveFlags
	cmd := &cobra.Command{
		Use:   "solve -i SEEDS -o DIR [flags] -- PROG [ARGS]",
		Short: "Flip every symbolic branch along some inputs, once",
		Long: "Traces each seed, solves for the other side of every branch that depends on it, and writes\n" +
			"the answers to DIR/corpus. Each answer is traced again to see whether it took that side.",
		Example: "  lurcher solve -i seeds -o out --solver fast --json -- ./readelf -a @@",
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.config.Seeds, "input", "i", nil, "a file, folder, zip or AFL++ output folder of `seeds`; may be repeated")
	flags.StringVarP(&f.dir, "output", "o", defaultFolder, "the campaign `folder` that gets the answers")
	flags.BoolVar(&f.config.LastBranch, "last-branch", false, "solve each branch without the conditions before it")
	flags.IntVar(&f.config.Sample, "sample", 0, "solve only this `number` of branches along each seed, chosen at random (default: all)")
	flags.Uint64Var(&f.randomSeed, "random-seed", 0, "the `number` that random choices start from")
	f.solver.add(cmd)
	f.target.add(cmd)
	f.asJSON = addJSONFlag(cmd)
	return cmd
}

func (f *solveFlags) run(cmd *cobra.Command, args []string) (err error) {
	config := f.config
	_, command, err := splitAtProgram(cmd, args, 0)
	if err != nil {
		return err
	}
	if len(config.Seeds) == 0 {
		return errors.New("no inputs to solve along: give seeds with -i")
	}
	if config.Sample < 0 {
		return errors.New("--sample must not be negative")
	}
	if config.Solver, err = f.solver.options(); err != nil {
		return err
	}
	if err := needInputs(config.Seeds); err != nil {
		return err
	}
	if config.Target, err = f.target.open(cmd, command, derive.Fuzz|derive.Trace); err != nil {
		return err
	}
	if config.Folder, err = f.target.createFolder(cmd, f.dir, command, &config.Target); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, config.Folder.Close()) }()
	config.Solver.Seed, config.Note = f.randomSeed, func(text string) { note(cmd, text) }
	result, err := concolic.Flip(cmd.Context(), config)
	if err != nil {
		return err
	}
	if *f.asJSON {
		return printJSON(cmd, result)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(),
		"%d tasks from %d inputs: %d sat, %d unsat, %d unknown, in %.3f CPU seconds\n%d answers flipped their branch; %d new inputs are in %s\n",
		result.Tasks, result.Traces, result.Sat, result.Unsat, result.Unknown, result.SolverCPUSeconds,
		result.Flipped, result.Written, report.Text(config.Folder.CorpusDir()))
	return err
}
