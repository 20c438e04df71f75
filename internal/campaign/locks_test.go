package campaign

import (
	"hash/crc32"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/stage"
)

// standIn is a fuzz program whose every batch sleeps for a millisecond. A checksum of
// the input picks its edges and counts, so the corpus grows as a real one does.
type standIn struct {
	stage.Fuzzer
	stage.Batch
	edges  int
	seen   []uint8
	inputs [][]byte
	runs   uint64
}

const standInBatch = time.Millisecond

func (f *standIn) run(input []byte) *execute.Run {
	f.runs++
	run := &execute.Run{Counters: make([]byte, f.edges)}
	run.Duration = standInBatch
	sum := crc32.ChecksumIEEE(input)
	for edge := 1 + int(sum%16); edge < f.edges; edge += 16 {
		run.Counters[edge] = 1
	}
	if sum>>4%64 == 0 {
		run.Counters[1+int(sum>>10)%(f.edges-1)] = 1 << (sum >> 29)
	}
	for count := range run.Taken() {
		if count.Bucket&^f.seen[count.Edge] != 0 {
			run.Novelty = execute.NewCount
		}
	}
	return run
}

func (f *standIn) RunBatch(visit func(*execute.Run) error) error {
	time.Sleep(standInBatch)
	for i, input := range f.inputs {
		if run := f.run(input); run.Novelty != 0 {
			run.Index = i
			if err := visit(run); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *standIn) MarkSeen(edges []execute.Count, _ []program.CheckID) {
	for _, count := range edges {
		f.seen[count.Edge] |= count.Bucket
	}
}

func (f *standIn) Run(input []byte) (*execute.Run, error)   { return f.run(input), nil }
func (*standIn) Compares([]byte) ([]execute.Compare, error) { return nil, nil }
func (*standIn) SetTimeout(time.Duration)                   {}
func (f *standIn) Runs() uint64                             { return f.runs }
func (*standIn) Mode() (execute.Mode, string)               { return execute.Persistent, "" }
func (*standIn) History() [][]byte                          { return nil }
func (*standIn) MarkKnown(uint32)                           {}
func (*standIn) Measure(bool)                               {}
func (*standIn) EndRests()                                  {}
func (*standIn) Interrupt()                                 {}
func (*standIn) Close() error                               { return nil }
func (f *standIn) Reset()                                   { f.inputs = f.inputs[:0] }
func (f *standIn) Len() int                                 { return len(f.inputs) }
func (f *standIn) Input(i int) []byte                       { return f.inputs[i] }
func (*standIn) PathHash(int) uint64                        { return 0 }
func (*standIn) Duration(int) time.Duration                 { return standInBatch }

func (f *standIn) Add(input []byte) bool {
	f.inputs = append(f.inputs, slices.Clone(input))
	return true
}

func lockWait() float64 {
	sample := []metrics.Sample{{Name: "/sync/mutex/wait/total:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64()
}

// BenchmarkLockWait gives the part of 64 workers' time that they wait on any lock. The
// tracer, the solver and the sanitize program are the real ones.
func BenchmarkLockWait(b *testing.B) {
	const workers = 64
	for b.Loop() {
		r, config := newRig(b, "wide.c"), Config{Duration: 20 * time.Second, Display: newWatcher(nil, nil)}
		config.Folder, config.Target, config.Seeds, config.Workers = r.lock(), r.target, []string{r.seeds}, workers
		before := lockWait()
		stats, err := RunOn(b.Context(), config, func(target execute.Target) (stage.Fuzzer, stage.Batch, error) {
			f := &standIn{edges: len(target.Build.Edges), seen: make([]uint8, len(target.Build.Edges))}
			return f, f, nil
		})
		must(b, err)
		must(b, config.Folder.Close())
		b.ReportMetric(100*(lockWait()-before)/(workers*(stats.Seconds-stats.StartupSeconds)), "%-waiting")
		b.ReportMetric(float64(stats.Corpus), "entries")
		b.ReportMetric(float64(stats.Solver.Traces), "traces")
		b.ReportMetric(float64(stats.Execs), "runs")
	}
}
