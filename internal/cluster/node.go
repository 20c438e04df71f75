// Package cluster joins campaigns on many machines into one, over NATS JetStream.
//
// The server is a meeting place and never the record. A Node knows what it has to
// offer; on each new connection, a link, it reads what the server holds and
// publishes what is missing. So a late join, a healed partition and a server that
// comes back empty are all the same case.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"lurcher/internal/stage"
	"lurcher/internal/store"
)

const (
	// patience is how long the server may take over a request before the link is given up.
	patience = 10 * time.Second
	// The pause between attempts to link doubles from the first to the last.
	firstPause = 250 * time.Millisecond
	lastPause  = 4 * time.Second
	// leavingTime bounds the wait for the last messages when a node leaves.
	leavingTime = 3 * time.Second
)

// Member describes the campaign that joins.
type Member struct {
	// ID is the same in every session of one campaign folder, and unique to it.
	// Name is for people.
	ID, Name string
	BuildID  string
	// Args are the program's arguments.
	Args []string
	// Counters bounds the ids of the shared counters.
	Counters uint32
	// Input reads an input that was given to Export.
	Input func(hash string) ([]byte, error)
	// Peers are the nodes that an earlier session knew.
	Peers []store.Node
	// ServerDir is where an embedded server makes a folder for its files, which it removes afterwards.
	ServerDir string
	Note      func(string)
}

// Node is one campaign's place among the others. It is safe for concurrent use.
type Node struct {
	options Options
	member  Member
	server  *embedded // nil unless this node listens
	// where names the server in messages.
	where string

	stop    context.CancelFunc
	stopped chan struct{}
	// leaving is closed when the node is to publish what is left, and go.
	leaving chan struct{}
	// wake tells the link that there is something to publish.
	wake chan struct{}
	// arrivals carries the inputs of other nodes. When it is full, reading waits.
	arrivals chan []byte
	// Only the present link uses these.
	inputsRead, eventsRead cursor

	mu   sync.Mutex
	link *link // nil while the node works alone
	// refused is why a node that never got in must give up.
	refused          error
	inputs, findings shelf
	// findingInputs holds, by hash, the inputs of this node's findings, and
	// reported those of others that wait to be replayed.
	findingInputs map[string][]byte
	reported      [][]byte
	jobs          jobBook
	counts        counts
	roster        roster
	rejected      int
}

var _ stage.Cluster = (*Node)(nil)

// Join starts a node. A server that turns it away is an error; one that cannot be
// reached is not, since it may come later.
func Join(ctx context.Context, options Options, member Member) (_ *Node, err error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	n := &Node{
		options: options, member: member,
		stopped: make(chan struct{}), leaving: make(chan struct{}), wake: make(chan struct{}, 1),
		arrivals: make(chan []byte, 16), findingInputs: make(map[string][]byte),
		inputs: newShelf(), findings: newShelf(), jobs: newJobBook(), counts: newCounts(), roster: newRoster(member),
	}
	var first *link
	if options.Listen != "" {
		first, err = n.listen(ctx)
	} else {
		first, err = n.knock(ctx)
	}
	if err != nil {
		return nil, err
	}
	// The node outlives ctx, so that an interrupted campaign still hands over its last finds.
	ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	go n.stay(ctx, first)
	return n, nil
}

func (n *Node) listen(ctx context.Context) (l *link, err error) {
	if n.server, err = startServer(&n.options, n.member.ServerDir); err != nil {
		return nil, err
	}
	n.where = "this node's own server"
	if l, err = n.connect(ctx); err != nil {
		return nil, errors.Join(err, n.server.stop())
	}
	if err := n.server.open(); err != nil {
		l.conn.Close()
		return nil, errors.Join(err, n.server.stop())
	}
	n.member.Note("other nodes may join at " + n.URL())
	return l, nil
}

// knock returns no link, and no error, if the server is away.
func (n *Node) knock(ctx context.Context) (*link, error) {
	urls, _, err := n.options.servers()
	if err != nil {
		return nil, err
	}
	n.where = strings.Join(urls, ",")
	l, err := n.connect(ctx)
	switch {
	case err == nil:
		n.noteJoined()
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case isRefusal(err):
		return nil, err
	default:
		n.noteAlone(err)
	}
	return l, nil
}

// URL is where other nodes join one that listens.
func (n *Node) URL() string {
	scheme := "nats"
	if n.options.Cert != "" {
		scheme = "tls"
	}
	return scheme + "://" + n.server.Addr().String()
}

func (n *Node) noteJoined() {
	n.member.Note(fmt.Sprintf("joined the campaign %q at %s", n.options.Campaign, n.where))
}

func (n *Node) noteAlone(cause error) {
	if errors.Is(cause, nats.ErrNoServers) {
		cause = errors.New("nothing listens there")
	}
	if !isRefusal(cause) {
		cause = fmt.Errorf("no contact with %s (%w)", n.where, cause)
	}
	n.member.Note(cause.Error() + "; this node works alone, and keeps trying")
}

// stay serves one link after another until the node leaves. l may be nil.
func (n *Node) stay(ctx context.Context, l *link) {
	defer close(n.stopped)
	wasIn, pause, lastRefusal := l != nil, firstPause, ""
	for {
		if l != nil {
			began := time.Now()
			err := l.serve(ctx)
			if errors.Is(err, errLeft) || ctx.Err() != nil {
				return
			}
			n.noteAlone(err)
			// A server that lets the node in and then fails, as a full one does,
			// is tried ever more rarely.
			if pause = min(2*pause, time.Minute); time.Since(began) > patience {
				pause = firstPause
			}
		}
		select {
		case <-n.leaving:
			return
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
		var err error
		switch l, err = n.connect(ctx); {
		case err == nil:
			wasIn, lastRefusal = true, ""
			n.noteJoined()
			continue
		case isRefusal(err) && !wasIn:
			n.mu.Lock()
			defer n.mu.Unlock()
			n.refused = err
			return
		case isRefusal(err) && err.Error() != lastRefusal:
			lastRefusal = err.Error()
			n.noteAlone(err)
		}
		pause = min(2*pause, lastPause)
	}
}

// Close publishes what is left if the server can be reached, and stops an embedded server.
func (n *Node) Close() error {
	close(n.leaving)
	n.mu.Lock()
	linked := n.link != nil
	n.mu.Unlock()
	if linked {
		select {
		case <-n.stopped:
		case <-time.After(leavingTime):
			n.member.Note("the other nodes may lack this one's last finds: they get them when it resumes")
		}
	}
	n.stop()
	<-n.stopped
	if n.server != nil {
		return n.server.stop()
	}
	return nil
}

// nudge wakes the link's publisher.
func (n *Node) nudge() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}
