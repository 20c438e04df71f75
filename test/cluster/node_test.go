package cluster

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"lurcher/internal/store"
	"lurcher/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const gates = "testdata/gates.c"

// node is a campaign folder, and the process that works in it.
type node struct {
	*rig.Process
	t         *testing.T
	name, dir string
	program   string
	env       []string
}

func newNode(t *testing.T, name string) *node {
	n := &node{t: t, name: name, dir: t.TempDir(), program: rig.Export(t, gates)}
	return n.seed("hello", "hello")
}

func (n *node) out() string { return filepath.Join(n.dir, "out") }

func (n *node) seed(name, input string) *node {
	rig.Write(n.t, filepath.Join(n.dir, "seeds", name), input)
	return n
}

// find makes a running node come upon a word, as if AFL++ beside it had.
func (n *node) find(word string) {
	rig.Write(n.t, filepath.Join(n.dir, "sync", "peer", "queue", word), word)
}

// start starts or resumes the node. It does not mutate, so it idles once all is solved.
func (n *node) start(flags ...string) *node {
	n.t.Helper()
	cmd := rig.Command(slices.Concat([]string{
		"fuzz", "--no-mutate", "--solver", "fast", "-j", "1", "--timeout", "60s", "--node-name", n.name,
		"-i", filepath.Join(n.dir, "seeds"), "--sync", filepath.Join(n.dir, "sync"), "-o", n.out(),
	}, flags, []string{"--", n.program})...)
	cmd.Env = append(os.Environ(), n.env...)
	n.Process = rig.Start(n.t, cmd)
	return n
}

func (n *node) address() string { return n.AwaitOutput(`may join at \w+://(\S+)\n`) }

// findings are by function.
func (n *node) findings() map[string]*store.Finding {
	byFunction := map[string]*store.Finding{}
	if folder, err := store.Open(n.out()); err == nil {
		findings, err := folder.Findings()
		rig.Check(n.t, err)
		for _, finding := range findings {
			byFunction[finding.Function] = finding
		}
	}
	return byFunction
}

func (n *node) stats() (stats store.Stats) {
	if folder, err := store.Open(n.out()); err == nil {
		stats, err = folder.LoadStats()
		rig.Check(n.t, err)
	}
	return stats
}

func (n *node) holds(input string) bool {
	_, err := os.Stat(filepath.Join(n.out(), "corpus", store.Hash([]byte(input))))
	return err == nil
}

// awaitState waits until the node sees the named one, which may be itself, as connected or not.
func (n *node) awaitState(name string, connected bool) {
	n.t.Helper()
	n.Await(n.name+" seeing a change in "+name, func() bool {
		return slices.ContainsFunc(n.stats().Nodes, func(other store.Node) bool { return other.Name == name && other.Connected == connected })
	})
}

func (n *node) awaitFindings(functions ...string) {
	n.t.Helper()
	for _, function := range functions {
		n.Await(n.name+" having the finding in "+function, func() bool { return n.findings()[function] != nil })
	}
}

// endWith waits until every node has these findings, under the same ids, and then
// ends them. They must have no others.
func endWith(nodes []*node, functions ...string) {
	t := nodes[0].t
	t.Helper()
	for _, n := range nodes {
		n.awaitFindings(functions...)
	}
	first := nodes[0].findings()
	for _, n := range nodes {
		n.Interrupt(1)
		for function, finding := range n.findings() {
			if !slices.Contains(functions, function) || finding.ID != first[function].ID {
				t.Errorf("%s has the finding %s in %s, which is unexpected or has another id elsewhere", n.name, finding.ID, function)
			}
		}
	}
}

// server is either kind of server, behind a proxy that keeps its address when it restarts.
type server struct {
	*proxy
	t       *testing.T
	process *rig.Process
	// host is the node that embeds the server, or nil.
	host *node
	// store is the installed server's folder.
	store string
	flags []string
}

// eachServer runs a test with both kinds of server, not yet started.
func eachServer(t *testing.T, test func(*testing.T, *server)) {
	t.Parallel()
	for _, kind := range []string{"embedded", "installed"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := &server{proxy: newProxy(t), t: t, store: t.TempDir()}
			if kind == "embedded" {
				s.host = newNode(t, "host")
			}
			test(t, s)
		})
	}
}

func (s *server) start() {
	s.t.Helper()
	if s.host != nil {
		s.process = s.host.start(append([]string{"--listen", "127.0.0.1:0"}, s.flags...)...).Process
		s.aim(s.host.address())
		return
	}
	var address string
	s.process, address = startInstalled(s.t, append([]string{"-js", "-sd", s.store}, s.flags...)...)
	s.aim(address)
}

// with adds the server's own node, if it has one.
func (s *server) with(nodes ...*node) []*node {
	if s.host == nil {
		return nodes
	}
	return append(nodes, s.host)
}

func startInstalled(t *testing.T, flags ...string) (p *rig.Process, address string) {
	t.Helper()
	found, _ := exec.LookPath("nats-server") // Debian puts it outside a user's PATH
	program := cmp.Or(os.Getenv("NATS_SERVER"), found, "/usr/sbin/nats-server")
	p = rig.Start(t, exec.Command(program, append([]string{"-a", "127.0.0.1", "-p", "-1"}, flags...)...))
	return p, p.AwaitOutput(`client connections on (\S+)\n`)
}
