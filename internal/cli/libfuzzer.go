package cli

import (
	"github.com/spf13/cobra"

	"lurcher/internal/libfuzzer"
)

func init() { register(newLibFuzzerCommand) }

// newLibFuzzerCommand is what a linked harness calls. runtime/standalone has the flags' help and defaults.
func newLibFuzzerCommand() *cobra.Command {
	var o libfuzzer.Options
	cmd := &cobra.Command{
		Use:     "libfuzzer --mode MODE --program FILE [flags] -- ARGV",
		Short:   "Do the work of a harness that was linked with -fsanitize=fuzzer",
		Example: "  lurcher libfuzzer --mode=merge --program=harness --path=new --path=old -- ./harness",
		Hidden:  true,
		// The harness passes on the flags that only it needs, too.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Args = args
			if status := libfuzzer.Run(cmd.Context(), o, cmd.ErrOrStderr()); status != 0 {
				return exitStatus(status)
			}
			return nil
		},
	}
	for name, value := range map[string]*string{
		"mode": &o.Mode, "program": &o.Program, "folder": &o.Folder, "sanitizer": &o.Sanitizer, "dict": &o.Dict,
		"artifact_prefix": &o.ArtifactPrefix, "exact_artifact_path": &o.ExactArtifactPath, "allow_writes": &o.AllowWrites,
	} {
		cmd.Flags().StringVar(value, name, "", "")
	}
	for name, value := range map[string]*int64{
		"runs": &o.Runs, "max_total_time": &o.MaxTotalTime, "max_len": &o.MaxLen, "seed": &o.Seed, "timeout": &o.Timeout,
		"rss_limit_mb": &o.RSSLimit, "malloc_limit_mb": &o.MallocLimit, "detect_leaks": &o.DetectLeaks,
		"jobs": &o.Jobs, "workers": &o.Workers, "reload": &o.Reload, "fork": &o.Fork, "ignore_crashes": &o.IgnoreCrashes,
		"ignore_timeouts": &o.IgnoreTimeouts, "ignore_ooms": &o.IgnoreOOMs, "error_exitcode": &o.ErrorStatus,
		"timeout_exitcode": &o.TimeoutStatus, "print_final_stats": &o.PrintFinalStats, "verbosity": &o.Verbosity,
		"allow_network": &o.AllowNetwork,
	} {
		cmd.Flags().Int64Var(value, name, 0, "")
	}
	cmd.Flags().BoolVar(&o.Crashed, "crashed", false, "")
	cmd.Flags().StringArrayVar(&o.Paths, "path", nil, "")
	return cmd
}
