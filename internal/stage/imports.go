package stage

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
)

// importEvery is how often partners are asked for inputs.
const importEvery = 500 * time.Millisecond

// Partner is another fuzzer, or many. Its methods are called from any goroutine.
// What it gives is run before it is believed.
type Partner interface {
	// Export offers an input of the corpus, which it must not keep. Each is offered
	// once a session, those of a resumed corpus and those from Import too.
	Export(input []byte) error
	// Import visits the inputs that have arrived since the last call. visit may
	// keep data, and may block while the workers are behind.
	Import(visit func(name string, data []byte) error) error
}

// imports exchanges inputs with the partners.
type imports struct {
	session  *Session
	arrivals chan arrival
}

type arrival struct {
	input []byte
	// sanitized is set for an input that its sender gives to the sanitize program,
	// and finding for one that failed there.
	sanitized, finding bool
}

func newImports(s *Session) Stage {
	for _, partner := range s.Partners {
		s.onEntry = append(s.onEntry, func(entry *corpus.Entry, input []byte, _ Origin) error {
			if s.disk.isRejected(entry.Hash) {
				return nil
			}
			return partner.Export(input)
		})
	}
	return &imports{session: s, arrivals: make(chan arrival, 64)}
}

func (m *imports) Feed(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	poll := func(ask func() error) {
		group.Go(func() (err error) {
			for ticks := time.Tick(importEvery); err == nil && ctx.Err() == nil; {
				err = ask()
				select {
				case <-ctx.Done():
				case <-ticks:
				}
			}
			return err
		})
	}
	for _, partner := range m.session.Partners {
		_, isCluster := partner.(Cluster)
		poll(func() error {
			return partner.Import(func(_ string, data []byte) error {
				if len(data) > execute.MaxInput {
					return nil
				}
				return send(ctx, m.arrivals, arrival{input: data, sanitized: isCluster})
			})
		})
	}
	if cluster := m.session.Cluster; cluster != nil {
		poll(func() error {
			return cluster.ImportFindings(func(input []byte) error { return send(ctx, m.arrivals, arrival{input: input, finding: true}) })
		})
	}
	return group.Wait()
}

func send[T any](ctx context.Context, to chan<- T, next T) error {
	select {
	case to <- next:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Budget puts imports before nearly all else: a partner has paid for them already.
func (*imports) Budget() schedule.Budget { return schedule.Budget{Part: 10} }

func (m *imports) Ready() bool { return len(m.arrivals) > 0 }

func (m *imports) Run(_ context.Context, w *Worker) error {
	select {
	case next := <-m.arrivals:
		return m.receive(w, next)
	default:
		return nil
	}
}

func (m *imports) receive(w *Worker, next arrival) (err error) {
	s := m.session
	next.input = s.Target.Tidy(next.input)
	if next.finding { // it could be taken for a repeat of a known crash
		err = w.confirmImport(next.input)
	}
	if err != nil || s.Corpus.Has(store.Hash(next.input)) {
		return err
	}
	w.prepare(s.Target.Timeout)
	entry, err := w.try(next.input, FromImport, nil)
	if err == nil && entry == nil {
		s.screenLater(next.input, FromImport)
		if !next.sanitized && !next.finding {
			s.options.offer(next.input) // AFL++ ran it with options of its own
		}
	}
	// It may show a memory error that only the sanitize program sees.
	if err == nil && entry == nil && !next.sanitized && !next.finding && !s.sanitizeLater(next.input, FromImport) {
		_, err = w.examine(next.input, nil, FromImport)
	}
	return err
}

// confirmImport replays the input of another node's finding.
func (w *Worker) confirmImport(input []byte) error {
	_, err := w.replay(w.Examiner.ExamineOnAll, w.forTriage(suspect{input: input, from: FromImport}))
	return err
}

// Finish replays the findings that came too late for the workers.
func (m *imports) Finish(ctx context.Context, w *Worker) error {
	if m.session.Cluster == nil || w.id > 0 {
		return nil
	}
	confirm := func(input []byte) (err error) {
		if ctx.Err() == nil {
			err = w.confirmImport(input)
		}
		return err
	}
	for m.Ready() {
		if next := <-m.arrivals; next.finding {
			if err := confirm(next.input); err != nil {
				return err
			}
		}
	}
	return m.session.Cluster.ImportFindings(confirm)
}
