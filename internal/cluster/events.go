package cluster

import (
	"context"
	"fmt"
	"strings"

	"lurcher/internal/store"
)

// The kinds of record in the event log. Unlike the input log, it is read at once,
// however busy the workers are.
const (
	// findingEvent is named by, and holds, a finding's input.
	findingEvent = "finding."
	// jobEvent is named by a finished job, and holds what it adds to the counters.
	jobEvent = "job."
	// floorEvent holds values that counters have at least.
	floorEvent = "floor."
)

// batchSize is how many records are published before their answers are awaited.
const batchSize = 64

func (l *link) hearEvent(ctx context.Context, r record) error {
	if hash, ok := strings.CutPrefix(r.name, findingEvent); ok {
		return l.hearFinding(ctx, hash, r)
	}
	job, isJob := strings.CutPrefix(r.name, jobEvent)
	amounts, ok := decodeAmounts(r.data, l.member.Counters)
	if !ok || !isJob && !strings.HasPrefix(r.name, floorEvent) {
		l.reject("an event that makes no sense")
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if isJob {
		l.jobs.hear(job, r.node == l.member.ID)
	}
	l.counts.hear(amounts, isJob)
	return nil
}

// publish sends what the node has to offer, as it comes. Once the node is leaving
// and nothing is left, it says goodbye.
func (l *link) publish(ctx context.Context) error {
	for leaving := false; ; {
		sent, err := l.publishBatch(ctx)
		switch {
		case err != nil:
			return err
		case sent:
			continue
		case leaving:
			if err := l.reportSelf(ctx); err != nil {
				return err
			}
			return errLeft
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.wake:
		case <-l.leaving:
			leaving = true
		}
	}
}

// publishBatch reports whether there was anything to send. Findings go first. A job
// follows the inputs that it made, so that a node's death cannot leave it done but
// its fruit unsent; floors follow the jobs that they include.
func (l *link) publishBatch(ctx context.Context) (bool, error) {
	var jobs []string
	var events []record
	l.mu.Lock()
	findings, inputs := l.findings.next(batchSize), l.inputs.next(batchSize)
	if len(l.findings.queue)+len(l.inputs.queue) == 0 {
		jobs = l.jobs.next(batchSize)
		for _, job := range jobs {
			// The next floor makes up for what does not fit.
			parts := encodeAmounts(l.jobs.finished[job], l.messageRoom())
			l.counts.unchecked = l.counts.unchecked || len(parts) > 1
			events = append(events, record{name: jobEvent + job, node: l.member.ID, data: parts[0]})
		}
		if len(jobs) == 0 {
			events = l.floors()
		}
	}
	l.mu.Unlock()

	err := l.publishInputs(ctx, l.eventLog, findingEvent, findings, func(hash string) ([]byte, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.findingInputs[hash], nil
	})
	if err == nil {
		err = l.publishInputs(ctx, l.inputLog, "", inputs, l.member.Input)
	}
	if err == nil {
		err = l.eventLog.add(ctx, events)
	}
	return len(findings)+len(inputs)+len(events) > 0, err
}

func (l *link) publishInputs(ctx context.Context, to *log, prefix string, hashes []string, read func(string) ([]byte, error)) error {
	records := make([]record, 0, len(hashes))
	for _, hash := range hashes {
		data, err := read(hash)
		if err != nil || store.Hash(data) != hash {
			l.member.Note(fmt.Sprintf("the input %s has been removed or changed in the corpus, so the other nodes do not get it", hash))
			continue
		}
		r, err := l.pack(ctx, prefix, hash, data)
		if err != nil {
			return err
		}
		records = append(records, r)
	}
	return to.add(ctx, records)
}

// floors returns the records that bring the log's counters up to this node's. The
// node must be locked.
func (l *link) floors() (records []record) {
	missing := l.counts.missing()
	if len(missing) == 0 {
		return nil
	}
	for _, data := range encodeAmounts(missing, l.messageRoom()) {
		records = append(records, record{name: floorEvent + store.Hash(data), node: l.member.ID, data: data})
	}
	return records
}
