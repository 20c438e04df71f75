package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lurcher/internal/argv"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/report"
	"lurcher/internal/seeds"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

func init() { register(newMinimizeCommand) }

type minimizeFlags struct {
	target        targetFlags
	input, output string
	limit         seconds
	asJSON        *bool
}

// shrunk is the result of minimising one input.
type shrunk struct {
	Output       string   `json:"output"`
	Size         int      `json:"size"`
	OriginalSize int      `json:"original_size"`
	Options      []string `json:"options,omitempty"`
	// Finding is the failure that was kept; without one, the path was.
	Finding *store.Finding `json:"finding,omitempty"`
}

func newMinimizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "minimize INPUT|CORPUS [-o OUTPUT] -- PROG ARGS",
		Aliases: []string{"minimise"},
		Short:   "Shrink an input, a corpus, or a campaign's findings",
		Long: `A file is shrunk while it fails at the same position in the same way or, if it
does not fail, while it takes the same path. A folder or zip is reduced to the
few small inputs that keep its coverage and its failed checks. Given a campaign
folder and no -o, its findings, or the one named by an id, are shrunk in place.`,
		Example: `  lurcher minimize crash.bin -o small.bin -- ./readelf -a @@
  lurcher minimize out/corpus -o seeds -- ./readelf -a @@
  lurcher minimize out 3fa1`,
	}
	flags := minimizeFlags{limit: seconds(time.Minute)}
	flags.target.add(cmd)
	flags.asJSON = addJSONFlag(cmd)
	cmd.Flags().StringVarP(&flags.input, "input", "i", "", "the `path` to minimise, if it is not the first argument")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "the file or empty folder to write (default: the input's `path` with .min)")
	cmd.Flags().Var(&flags.limit, "time", "the longest `time` to spend on one input")
	cmd.RunE = flags.run
	return cmd
}

func (f *minimizeFlags) run(cmd *cobra.Command, args []string) error {
	own, command := splitOptionalProgram(cmd, args)
	if f.input != "" {
		own = append([]string{f.input}, own...)
	}
	if len(own) > 0 && store.IsCampaign(own[0]) && f.output == "" {
		if err := arguments(1, 2)(cmd, own); err != nil {
			return err
		}
		return f.findings(cmd, own, command)
	}
	if len(own) > 0 {
		if _, err := os.Stat(own[0]); err != nil {
			return fmt.Errorf("nothing to minimise (%w): name an input, a corpus or a campaign folder", err)
		}
	}
	if len(own) != 1 || len(command) == 0 {
		return fmt.Errorf("name one input or corpus, and the program: use 'lurcher %s'", cmd.Use)
	}
	f.input = filepath.Clean(own[0])
	info, err := os.Stat(f.input)
	if err != nil {
		return err
	}
	f.output = cmp.Or(f.output, f.input+".min")
	if info.IsDir() || strings.HasSuffix(f.input, ".zip") && !strings.HasSuffix(f.output, ".zip") {
		return f.corpus(cmd, command)
	}
	if info.Size() > execute.MaxInput {
		return fmt.Errorf("%s is larger than the limit of %d MiB: name a smaller input", f.input, execute.MaxInput>>20)
	}
	return f.file(cmd, command)
}

func (f *minimizeFlags) file(cmd *cobra.Command, command []string) error {
	input, err := os.ReadFile(f.input)
	if err != nil {
		return err
	}
	write, err := shrunkOutput(f.output)
	if err != nil {
		return err
	}
	target, err := f.target.open(cmd, command, derive.All)
	if err != nil {
		return err
	}
	size := len(input)
	if input, err = withSavedOptions(cmd, target, f.input, input); err != nil {
		return err
	}
	finding, smaller, err := f.shrinkFailure(cmd, target, command, input)
	if err == nil && finding == nil {
		note(cmd, f.input+" does not fail, so its path through the program is kept")
		err = withFuzzer(target, func(fuzzer *execute.Fuzzer) (err error) {
			ctx, cancel := context.WithTimeout(cmd.Context(), time.Duration(f.limit))
			defer cancel()
			smaller, err = triage.ShrinkAlongPath(ctx, fuzzer, input)
			return err
		})
	}
	if err != nil {
		return err
	}
	file, words := argv.Split(smaller)
	if err := write(file); err != nil {
		return err
	}
	if err := saveOptions(target, f.output, words); err != nil {
		return err
	}
	return f.print(cmd, shrunk{f.output, len(file), size, words, finding})
}

// shrinkFailure keeps the input's most severe failure. The finding is nil if it has none.
func (f *minimizeFlags) shrinkFailure(cmd *cobra.Command, target execute.Target, command []string, input []byte) (finding *store.Finding, smaller []byte, err error) {
	folder := store.Nowhere(store.Campaign{Command: command})
	folder.UseEnv(f.target.env)
	err = withExaminer(cmd, folder, target, triage.Options{}, func(registry *triage.Registry, examiner *triage.Examiner) error {
		suspect := triage.Suspect{Input: input, FoundBy: "seed"}
		result, err := examiner.ExamineOnAll(suspect)
		if result.Slow {
			_, err = examiner.ExamineSlow(suspect)
		}
		if err != nil {
			return err
		}
		if err := examiner.Finish(cmd.Context(), 0); err != nil || len(registry.Findings()) == 0 {
			return cmp.Or(err, cmd.Context().Err())
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), time.Duration(f.limit))
		defer cancel()
		finding, smaller, err = examiner.Minimize(ctx, registry.Findings()[0].ID)
		return err
	})
	if finding != nil {
		finding = folder.Redacted(finding)
	}
	return finding, smaller, err
}

func (f *minimizeFlags) findings(cmd *cobra.Command, own, command []string) error {
	if err := f.target.check(); err != nil {
		return err
	}
	folder, err := store.Open(own[0])
	if err != nil {
		return err
	}
	chosen, err := chooseFindings(cmd, folder, own[1:])
	if err != nil {
		return err
	}
	results := []shrunk{}
	for _, part := range folder.Campaigns() {
		held := slices.DeleteFunc(slices.Clone(chosen), func(old *store.Finding) bool { return folder.Of(old.ID) != part })
		program, err := commandFor(folder, part, command)
		if err == nil && (len(held) > 0 || part == folder) {
			err = f.shrinkInPlace(cmd, part, held, program, func(result shrunk) {
				if results = append(results, result); !*f.asJSON {
					printShrunk(cmd, result)
				}
			})
		}
		if err != nil {
			return err
		}
	}
	if *f.asJSON {
		return printJSON(cmd, results)
	}
	return cmd.Context().Err()
}

// shrinkInPlace minimises findings of one program.
func (f *minimizeFlags) shrinkInPlace(cmd *cobra.Command, folder *store.Folder, chosen []*store.Finding, command []string, done func(shrunk)) (err error) {
	if err := folder.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	target, err := campaignTarget(cmd, folder, command, f.target.env)
	if err != nil {
		return err
	}
	f.target.override(cmd, &target)
	f.target.allowWrites.reopen(cmd, folder.Campaign, &target)
	return withExaminer(cmd, folder, target, triage.Options{}, func(registry *triage.Registry, examiner *triage.Examiner) error {
		if err := examiner.Finish(cmd.Context(), 0); err != nil {
			return err
		}
		for _, old := range chosen {
			if !registry.Record(old.ID).Live || cmd.Context().Err() != nil {
				continue
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), time.Duration(f.limit))
			finding, _, err := examiner.Minimize(ctx, old.ID)
			cancel()
			if err != nil {
				return err
			}
			done(shrunk{folder.InputPath(old.ID), finding.Size, finding.OriginalSize, folder.Redacted(finding).Options, folder.Redacted(finding)})
		}
		return nil
	})
}

func (f *minimizeFlags) print(cmd *cobra.Command, result shrunk) error {
	if *f.asJSON {
		return printJSON(cmd, result)
	}
	printShrunk(cmd, result)
	return nil
}

func printShrunk(cmd *cobra.Command, result shrunk) {
	kept := "the same path"
	if result.Finding != nil {
		kept = fmt.Sprintf("%s at %s", result.Finding.Kind, report.Position(result.Finding.Position))
	}
	if len(result.Options) > 0 {
		kept += ", with the options " + report.ShellCommand(result.Options...)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s: %d of %d bytes, %s\n", report.Text(result.Output), result.Size, result.OriginalSize, kept)
}

func withFuzzer(target execute.Target, do func(*execute.Fuzzer) error) error {
	fuzzer, err := execute.StartFuzzer(target)
	if err != nil {
		return err
	}
	return errors.Join(do(fuzzer), fuzzer.Close())
}

func (f *minimizeFlags) corpus(cmd *cobra.Command, command []string) error {
	if entries, err := os.ReadDir(f.output); len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is not an empty folder: give -o a new one", f.output)
	}
	if store.IsCampaign(f.input) {
		folder, err := store.Open(f.input)
		if err != nil {
			return err
		}
		if !folder.Campaign.IsProject() { // whose seeds are the corpora of all its harnesses
			f.input = folder.CorpusDir()
		}
	}
	if err := needInputs([]string{f.input}); err != nil {
		return err
	}
	target, err := f.target.open(cmd, command, derive.Fuzz)
	if err != nil {
		return err
	}
	var distiller *triage.Distiller
	err = withFuzzer(target, func(fuzzer *execute.Fuzzer) error {
		distiller = triage.NewDistiller(fuzzer, target.Build.Manifest)
		summary, err := seeds.WalkFor(target, []string{f.input}, func(_ string, data []byte) error {
			return cmp.Or(cmd.Context().Err(), distiller.Add(data))
		})
		if skipped := summary.Skipped(); skipped != "" {
			note(cmd, skipped)
		}
		return err
	})
	if err != nil {
		return err
	}
	inputs, edges := distiller.Result()
	err = os.MkdirAll(f.output, 0o777)
	for i := 0; err == nil && i < len(inputs); i++ {
		file, words := argv.Split(inputs[i])
		path := filepath.Join(f.output, store.Hash(inputs[i]))
		err = errors.Join(os.WriteFile(path, file, 0o666), saveOptions(target, path, words))
	}
	if err != nil {
		return fmt.Errorf("cannot write the result (%w): give -o a place that you can write in", err)
	}
	if *f.asJSON {
		return printJSON(cmd, map[string]any{"output": f.output, "inputs": distiller.Seen, "kept": len(inputs), "failing": distiller.Failing, "edges": edges})
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s: %d of %d inputs, with all %d edges\n", report.Text(f.output), len(inputs), distiller.Seen, edges)
	if distiller.Failing > 0 {
		note(cmd, fmt.Sprintf("left out because they crash, hang or run out of memory: %d", distiller.Failing))
	}
	return nil
}
