package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"lurcher/internal/store"
)

const (
	nodePrefix = "node."
	// pausePerNode spaces the reports, so that each node hears at most ten a second
	// however many there are.
	pausePerNode = 100 * time.Millisecond
	// rateWindow is how many seconds a node's rate is taken over.
	rateWindow = 5
	// mostPeers bounds the roster.
	mostPeers = 10000
)

// roster knows every node's totals.
type roster struct {
	self    store.Node
	history []store.Sample // of the last rateWindow seconds
	peers   map[string]peer
	// now is the latest time seen on the server's clock, which alone is compared.
	now time.Time
}

type peer struct {
	store.Node
	// silent is when the node counts as gone, unless it reports again.
	silent time.Time
}

// report is what a node says of itself.
type report struct {
	store.Node
	// Pause is the time until its next report.
	Pause time.Duration `json:"pause_ns"`
}

func newRoster(member Member) roster {
	r := roster{self: store.Node{ID: member.ID, Name: member.Name}, peers: make(map[string]peer)}
	for _, node := range member.Peers {
		if !node.Self && node.ID != member.ID {
			r.peers[node.ID] = peer{Node: node}
		}
	}
	return r
}

func (r *roster) isPresent(p peer) bool { return p.Connected && r.now.Before(p.silent) }

// Report offers this node's totals, and returns every node's, this one first.
func (n *Node) Report(stats store.Stats) []store.Node {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := &n.roster
	r.history = append(r.history, stats.Sample())
	for len(r.history) > 2 && stats.Seconds-r.history[1].Seconds >= rateWindow {
		r.history = r.history[1:]
	}
	if first := r.history[0]; stats.Seconds > first.Seconds {
		r.self.Rate = float64(stats.Execs-first.Execs) / (stats.Seconds - first.Seconds)
	}
	r.self.Workers, r.self.Execs, r.self.Edges = stats.Workers, stats.Execs, stats.Edges
	r.self.Corpus, r.self.Findings = stats.Corpus, stats.Findings
	r.self.Jobs, r.self.JobsTwice = n.jobs.count, n.jobs.twice

	linked := n.link != nil && !n.link.stalled.Load()
	nodes := append(make([]store.Node, 0, 1+len(r.peers)), r.self)
	nodes[0].Self, nodes[0].Connected = true, linked
	for _, p := range r.peers {
		if p.Connected = linked && r.isPresent(p); !p.Connected {
			p.Rate = 0
		}
		nodes = append(nodes, p.Node)
	}
	slices.SortFunc(nodes[1:], func(a, b store.Node) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return nodes
}

func (l *link) reportPause() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	present := 1
	for _, p := range l.roster.peers {
		if l.roster.isPresent(p) {
			present++
		}
	}
	return max(time.Second, time.Duration(present)*pausePerNode)
}

// reportSelf is also the heartbeat, by which a silent server is noticed.
func (l *link) reportSelf(ctx context.Context) error {
	own := report{Pause: l.reportPause()}
	l.mu.Lock()
	own.Node = l.roster.self
	l.mu.Unlock()
	select {
	case <-l.leaving:
	default:
		own.Connected = true
	}
	text, err := json.Marshal(own)
	if err != nil {
		return err
	}
	if _, err := l.nodes.Put(ctx, nodePrefix+own.ID, text); err != nil {
		return err
	}
	l.stalled.Store(false)
	return nil
}

func (l *link) watchNodes(ctx context.Context) error {
	watcher, err := l.nodes.Watch(ctx, nodePrefix+"*")
	if err != nil {
		return err
	}
	// The channel is closed when ctx ends or the connection does.
	for entry := range watcher.Updates() {
		if entry == nil || len(entry.Value()) == 0 {
			continue
		}
		var heard report
		if json.Unmarshal(entry.Value(), &heard) != nil || entry.Key() != nodePrefix+heard.ID {
			l.reject("a node's report that makes no sense")
			continue
		}
		heard.Self = false
		l.mu.Lock()
		r := &l.roster
		r.now = entry.Created()
		if _, known := r.peers[heard.ID]; heard.ID != r.self.ID && (known || len(r.peers) < mostPeers) {
			r.peers[heard.ID] = peer{heard.Node, r.now.Add(2*heard.Pause + patience/2)}
		}
		l.mu.Unlock()
	}
	return cmp.Or(ctx.Err(), errors.New("the connection was closed"))
}
