package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/trace"
)

func init() { register(newTraceCommand) }

// traceSlowdown is how many of the program's usual time-outs one trace may take.
const traceSlowdown = 20

// traceFlags are the flags of `lurcher trace`.
type traceFlags struct {
	target           targetFlags
	bounds           trace.Options
	print, selfCheck bool
	smtDir           string
	asJSON           *bool
}

func newTraceCommand() *cobra.Command {
	var f traceFlags
	cmd := &cobra.Command{
		Use:   "trace INPUT [flags] -- PROG [ARGS]",
		Short: "Summarise one concolic run, and show where symbolic data was lost",
		Long: "Runs the trace program on one input, and counts the branches, checks and memory accesses that\n" +
			"depend on it. Nothing is solved. Without --timeout the run may take twenty times the usual limit.",
		Example: `  lurcher trace seeds/small.o -- ./readelf -a @@
  lurcher trace seeds/small.o --print -- ./readelf -a @@ | less
  lurcher trace seeds/small.o --smt2 tasks -- ./readelf -a @@ && z3 tasks/000000-branch-*.smt2`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.print, "print", false, "list every event with its condition, and every loss")
	flags.StringVar(&f.smtDir, "smt2", "", "write each task as an SMT-LIB script into this `folder`")
	flags.BoolVar(&f.selfCheck, "self-check", false, "fail unless each condition, evaluated on the input, gives the direction taken")
	flags.IntVar(&f.bounds.MaxNodes, "max-nodes", trace.DefaultMaxNodes, "the `number` of nodes after which the run is concrete")
	flags.IntVar(&f.bounds.MaxEvents, "max-events", trace.DefaultMaxEvents, "the `number` of events after which none is recorded")
	flags.IntVar(&f.bounds.MaxDepth, "max-depth", trace.DefaultMaxDepth, "the `depth` at which an expression becomes concrete")
	flags.IntVar(&f.bounds.HotLimit, "hot-limit", trace.DefaultHotLimit, "the `number` of times that one piece of code is followed")
	flags.BoolVar(&f.bounds.Unbounded, "unbounded", false, "lift these four bounds as far as the trace memory allows")
	f.target.add(cmd)
	f.asJSON = addJSONFlag(cmd)
	return cmd
}

func (f *traceFlags) run(cmd *cobra.Command, args []string) (err error) {
	own, command, err := splitAtProgram(cmd, args, 1)
	if err != nil {
		return err
	}
	input, err := readTraceInput(own[0])
	if err != nil {
		return err
	}
	if b := f.bounds; min(b.MaxNodes, b.MaxEvents, b.MaxDepth, b.HotLimit) < 1 {
		return errors.New("a bound must be at least 1: use --unbounded to lift the bounds")
	}
	if err := f.bounds.Validate(); err != nil {
		return err
	}
	target, err := f.target.open(cmd, command, derive.Trace)
	if err != nil {
		return err
	}
	if input, err = withSavedOptions(cmd, target, own[0], input); err != nil {
		return err
	}
	if !cmd.Flags().Changed("timeout") {
		target.Timeout *= traceSlowdown
	}
	tracer, err := trace.Start(target, f.bounds)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tracer.Close()) }()
	defer context.AfterFunc(cmd.Context(), tracer.Interrupt)()
	traced, err := tracer.Run(input, 0)
	if cmd.Context().Err() != nil {
		return cmd.Context().Err()
	} else if err != nil {
		return err
	}
	return f.show(cmd, traced)
}

func (f *traceFlags) show(cmd *cobra.Command, traced *trace.Trace) error {
	summary := summariseTrace(traced)
	if f.print {
		summary.Events = listEvents(traced)
	}
	if f.smtDir != "" {
		count, err := exportTasks(cmd.Context(), traced, f.smtDir)
		if err != nil {
			return err
		}
		summary.Tasks = &count
	}
	var failure error
	if f.selfCheck {
		summary.SelfCheck = "passed"
		if err := traced.Verify(); err != nil {
			summary.SelfCheck, failure = "failed", fmt.Errorf("the self-check failed, which is a fault in Lurcher; please report it: %w", err)
		}
	}
	if *f.asJSON {
		return errors.Join(printJSON(cmd, summary), failure)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	summary.print(out, f.print)
	return errors.Join(out.Flush(), failure)
}

// readTraceInput reads no more than it can use, since the path may name a pipe or a device.
func readTraceInput(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the input: %w: name a file to trace", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name the one file to trace", path)
	}
	input, err := io.ReadAll(io.LimitReader(file, execute.MaxInput+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the input: %w", err)
	}
	if len(input) > execute.MaxInput {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB: trace a smaller input", path, execute.MaxInput>>20)
	}
	return input, nil
}
