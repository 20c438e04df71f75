package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"lurcher/internal/execute"
	"lurcher/internal/store"
)

const (
	// largestMessage is the most data that one message holds. A larger input goes
	// through the object store, so no server's limit has to be raised.
	largestMessage = 128 << 10
	// transferTime is how long the largest input, or a batch, may take to travel.
	transferTime = 2 * time.Minute
	// importLull is the silence after which Import returns.
	importLull = 50 * time.Millisecond
)

// shelf keeps track of one kind of input, by hash.
type shelf struct {
	// own are those that this node can publish, and queue those that it has yet to.
	own   map[string]bool
	queue []string
	// logged are those that the server has, and taken those passed to the campaign.
	logged, taken map[string]bool
}

func newShelf() shelf {
	return shelf{own: make(map[string]bool), logged: make(map[string]bool), taken: make(map[string]bool)}
}

func (s *shelf) offer(hash string) {
	if !s.own[hash] && !s.logged[hash] {
		s.queue = append(s.queue, hash)
	}
	s.own[hash] = true
	delete(s.taken, hash)
}

func (s *shelf) forgetLog() { clear(s.logged) }

func (s *shelf) requeue() {
	s.queue = nil
	for hash := range s.own {
		if !s.logged[hash] {
			s.queue = append(s.queue, hash)
		}
	}
}

// next takes up to most hashes off the queue.
func (s *shelf) next(most int) (hashes []string) {
	for ; len(s.queue) > 0 && len(hashes) < most; s.queue = s.queue[1:] {
		if !s.logged[s.queue[0]] {
			hashes = append(hashes, s.queue[0])
		}
	}
	return hashes
}

// Export offers an input of the corpus to the other nodes.
func (n *Node) Export(input []byte) error {
	hash := store.Hash(input)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.inputs.offer(hash)
	n.nudge()
	return nil
}

// ExportFinding offers a finding's input to the other nodes.
func (n *Node) ExportFinding(input []byte) {
	hash := store.Hash(input)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.findingInputs[hash] = input
	n.findings.offer(hash)
	n.nudge()
}

// Import visits the other nodes' inputs until they pause. It fails if a server
// that was away when the node started has since turned it away.
func (n *Node) Import(visit func(name string, data []byte) error) error {
	for {
		select {
		case data := <-n.arrivals:
			if err := visit(n.where, data); err != nil {
				return err
			}
		case <-time.After(importLull):
			n.mu.Lock()
			defer n.mu.Unlock()
			return n.refused
		}
	}
}

// ImportFindings visits the inputs of the other nodes' findings. One whose visit
// fails comes again.
func (n *Node) ImportFindings(visit func(input []byte) error) error {
	n.mu.Lock()
	reported := n.reported
	n.reported = nil
	n.mu.Unlock()
	for i, input := range reported {
		if err := visit(input); err != nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.reported = slices.Concat(reported[i:], n.reported)
			return err
		}
	}
	return nil
}

func (l *link) hearInput(ctx context.Context, r record) error {
	return l.receive(ctx, &l.inputs, r.name, r, func(data []byte) error {
		select {
		case l.arrivals <- data:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (l *link) hearFinding(ctx context.Context, hash string, r record) error {
	return l.receive(ctx, &l.findings, hash, r, func(data []byte) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.reported = append(l.reported, data)
		return nil
	})
}

// receive delivers a record's input, if it is new and is what its name says.
func (l *link) receive(ctx context.Context, s *shelf, hash string, r record, deliver func([]byte) error) error {
	l.mu.Lock()
	s.logged[hash] = true
	known := s.own[hash] || s.taken[hash]
	l.mu.Unlock()
	if known {
		return nil
	}
	if r.large {
		var err error
		if r.data, err = l.fetchLarge(ctx, hash); err != nil {
			return err
		}
	}
	if len(r.data) > execute.MaxInput || store.Hash(r.data) != hash {
		l.reject("an input that is too large, or does not match its hash")
		return nil
	}
	if err := deliver(r.data); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !s.own[hash] {
		s.taken[hash] = true
	}
	return nil
}

// reject counts a record that makes no sense, and tells of the 1st, 2nd, 4th and so on.
func (n *Node) reject(what string) {
	n.mu.Lock()
	n.rejected++
	count := n.rejected
	n.mu.Unlock()
	if count&(count-1) == 0 {
		n.member.Note(fmt.Sprintf("%s sent %s: left out (%d so far)", n.where, what, count))
	}
}

// fetchLarge returns no data, which no hash in the store matches, for an object
// that is missing, damaged or too large.
func (l *link) fetchLarge(ctx context.Context, hash string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	info, err := l.large.GetInfo(ctx, hash)
	if errors.Is(err, jetstream.ErrObjectNotFound) || err == nil && info.Size > execute.MaxInput {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	object, err := l.large.Get(ctx, hash)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data, err := io.ReadAll(io.LimitReader(object, execute.MaxInput+1))
	if errors.Is(err, jetstream.ErrDigestMismatch) {
		return nil, nil
	}
	return data, err
}

// messageRoom is the most data that a message to this server may hold.
func (l *link) messageRoom() int { return min(largestMessage, int(l.conn.MaxPayload())/2) }

// pack makes an input's record, having put a large one in the object store.
func (l *link) pack(ctx context.Context, prefix, hash string, data []byte) (record, error) {
	r := record{name: prefix + hash, node: l.member.ID, large: len(data) > l.messageRoom()}
	if !r.large {
		r.data = data
		return r, nil
	}
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	_, err := l.large.GetInfo(ctx, hash)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		meta := jetstream.ObjectMeta{Name: hash, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(l.messageRoom())}}
		_, err = l.large.Put(ctx, meta, bytes.NewReader(data))
	}
	return r, err
}
