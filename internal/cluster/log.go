package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// readAhead is how many records a reader asks for at a time.
const readAhead = 128

// record is one message of a log. A log keeps only the first of each name.
type record struct {
	name string
	// node is the id of the node that published it.
	node string
	// large tells that the data is in the object store, under its hash.
	large bool
	data  []byte
}

const (
	nodeHeader  = "Lurcher-Node"
	largeHeader = "Lurcher-Large"
)

// cursor is the last record read. A server that crashed gives lost sequence
// numbers out again, so the time is part of it.
type cursor struct {
	sequence uint64
	stored   time.Time
}

// log is a JetStream stream, with this node's reader of it.
type log struct {
	js       jetstream.JetStream
	stream   jetstream.Stream
	prefix   string
	messages jetstream.MessagesContext
	cursor   *cursor
	// fresh tells that reading began at the first record.
	fresh bool
	// opened is the stream as it was when the link began, and backlog the number
	// of its records that were then unread.
	opened  jetstream.StreamInfo
	backlog uint64
}

// openLog creates a stream if need be, and reads on from the cursor if that still holds.
func (l *link) openLog(ctx context.Context, part string, at *cursor) (_ *log, err error) {
	g := &log{js: l.js, prefix: "lurcher." + l.options.Campaign + "." + part + ".", cursor: at}
	if g.stream, err = l.js.Stream(ctx, l.name(part)); errors.Is(err, jetstream.ErrStreamNotFound) {
		g.stream, err = l.js.CreateStream(ctx, jetstream.StreamConfig{Name: l.name(part), Subjects: []string{g.prefix + ">"}})
	}
	if err != nil {
		return nil, err
	}
	g.opened = *g.stream.CachedInfo()
	if at.sequence > 0 {
		last, err := g.stream.GetMsg(ctx, at.sequence)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, err
		}
		if err != nil || !last.Time.Equal(at.stored) {
			*at = cursor{}
		}
	}
	g.fresh = at.sequence == 0
	consumer, err := g.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: at.sequence + 1,
		MaxResetAttempts: 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	g.backlog = consumer.CachedInfo().NumPending
	g.messages, err = consumer.Messages(jetstream.PullMaxMessages(readAhead))
	return g, err
}

// reader takes in a record. If it fails, the next link reads the record again.
type reader func(context.Context, record) error

func (g *log) readOne(ctx context.Context, read reader) error {
	message, err := g.messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return err
	}
	place, err := message.Metadata()
	if err != nil {
		return err
	}
	err = read(ctx, record{
		name: strings.TrimPrefix(message.Subject(), g.prefix), data: message.Data(),
		node: message.Headers().Get(nodeHeader), large: message.Headers().Get(largeHeader) != "",
	})
	if err == nil {
		*g.cursor = cursor{place.Sequence.Stream, place.Timestamp}
	}
	return err
}

func (g *log) readBacklog(ctx context.Context, read reader) error {
	for range g.backlog {
		bounded, cancel := context.WithTimeout(ctx, transferTime)
		err := g.readOne(bounded, read)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *log) follow(ctx context.Context, read reader) error {
	defer g.messages.Stop()
	for {
		if err := g.readOne(ctx, read); err != nil {
			return err
		}
	}
}

// names lists the records that the log holds.
func (g *log) names(ctx context.Context) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	info, err := g.stream.Info(ctx, jetstream.WithSubjectFilter(g.prefix+">"))
	if err != nil {
		return nil, err
	}
	names := make(map[string]bool, len(info.State.Subjects))
	for subject := range info.State.Subjects {
		names[strings.TrimPrefix(subject, g.prefix)] = true
	}
	return names, nil
}

// add publishes records, and waits until the log has one of each name.
func (g *log) add(ctx context.Context, records []record) error {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	answers := make([]jetstream.PubAckFuture, len(records))
	for i, r := range records {
		message := &nats.Msg{Subject: g.prefix + r.name, Data: r.data, Header: nats.Header{nodeHeader: {r.node}}}
		if r.large {
			message.Header.Set(largeHeader, "1")
		}
		var err error
		if answers[i], err = g.js.PublishMsgAsync(message, jetstream.WithExpectLastSequencePerSubject(0)); err != nil {
			return err
		}
	}
	for _, answer := range answers {
		select {
		case <-answer.Ok():
		case err := <-answer.Err():
			if !isTaken(err) {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// check fails if the log has lost records since it was opened.
func (g *log) check(ctx context.Context) error {
	stream, err := g.js.Stream(ctx, g.opened.Config.Name)
	if err != nil {
		return err
	}
	if now := stream.CachedInfo(); now.State.FirstSeq > max(g.opened.State.FirstSeq, 1) || now.Created.Sub(g.opened.Created).Abs() > time.Second {
		return fmt.Errorf("the stream %s has lost records", now.Config.Name)
	}
	return nil
}
