package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lurcher/test/rig"
)

func TestALateNodeCatchesUp(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		s.start()
		// This input is beyond NATS's default limit on a message.
		large := "large\x00" + strings.Repeat("0123456789abcdef", 3<<16)
		early := newNode(t, "early").seed("1", "aborts").seed("2", "overruns").seed("3", large).seed("4", "riddle\x00 of sorts")
		early.start("--join", s.url())
		all := []string{"aborts", "overruns", "large", "solved"}
		// Once another node has it all, so has the server.
		witness := newNode(t, "witness").start("--join", s.url())
		witness.Await("the early node's seed", func() bool { return witness.holds("riddle\x00 of sorts") })
		endWith([]*node{early, witness}, all...)

		late := newNode(t, "late").start("--join", s.url())
		late.Await("the early node's seed", func() bool { return late.holds("riddle\x00 of sorts") })
		late.awaitState("early", false)
		endWith(s.with(late), all...)
		if got := late.findings()["aborts"].FoundBy; got != "import" {
			t.Errorf("found by %s, want import", got)
		}
	})
}

func TestTheJobOfAKilledNodeIsTakenOver(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		const riddle = "riddle\x00 of sorts"
		mark := filepath.Join(t.TempDir(), "tracing")
		victim := newNode(t, "victim").seed("riddle", riddle).start("--join", s.url(), "--lease", "3s", "--env", "STALL="+mark, "--allow-writes", filepath.Dir(mark))
		victim.Await("the stalled trace", func() bool { _, err := os.Stat(mark); return err == nil })
		// The server comes only now, so that no other node can have been first.
		if s.host != nil {
			s.flags = []string{"--lease", "3s"}
		}
		s.start()
		victim.awaitState("victim", true)
		heir := newNode(t, "heir").start("--join", s.url())
		heir.Await("the victim's seed", func() bool { return heir.holds(riddle) })
		heir.awaitState("victim", true)
		victim.Kill()

		solvers := 0
		for _, n := range s.with(heir) {
			if n.awaitFindings("solved"); n.findings()["solved"].FoundBy == "solver" {
				solvers++
			}
		}
		if solvers == 0 || len(victim.findings()) > 0 {
			t.Errorf("%d survivors solved it, and the victim has %v", solvers, victim.findings())
		}
		endWith(s.with(heir, victim.start("--join", s.url())), "solved")
	})
}

func TestNodesOutliveTheServer(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		s.start()
		a := newNode(t, "a").seed("1", "aborts").start("--join", s.url())
		b := newNode(t, "b").start("--join", s.url())
		b.awaitFindings("aborts")

		s.process.Kill()
		a.awaitState("a", false)
		a.find("divides")
		a.awaitFindings("divides")
		s.start()
		b.awaitFindings("divides")

		// Now it comes back empty, and only b knows the findings.
		a.Interrupt(1)
		s.process.Kill()
		b.awaitState("b", false)
		b.find("shifts")
		b.awaitFindings("shifts")
		if s.store = t.TempDir(); s.host != nil {
			s.host = newNode(t, "host")
		}
		s.start()
		c := newNode(t, "c").start("--join", s.url())
		c.awaitFindings("aborts", "divides", "shifts")
		endWith(s.with(a.start("--join", s.url()), b, c), "aborts", "divides", "shifts")
	})
}

func TestAPartitionHeals(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		s.start()
		bridge := newProxy(t)
		bridge.aim(s.address())
		near, far := newNode(t, "near").start("--join", s.url()), newNode(t, "far").start("--join", bridge.url())
		near.awaitState("far", true)
		far.awaitState("near", true)

		bridge.part(true)
		near.find("aborts")
		far.find("divides")
		far.find("riddle, of sorts")
		far.awaitFindings("divides", "solved")
		near.awaitFindings("aborts")
		far.AwaitOutput("this node works alone")
		near.awaitState("far", false)
		if len(near.findings()) != 1 || len(far.findings()) != 2 {
			t.Errorf("findings crossed the partition: %v and %v", near.findings(), far.findings())
		}
		bridge.part(false)
		near.awaitState("far", true)
		endWith(s.with(near, far), "aborts", "divides", "solved")
	})
}

func TestNodesMayStartBeforeTheServer(t *testing.T) {
	t.Parallel()
	s := &server{proxy: newProxy(t), t: t, host: newNode(t, "host").seed("1", "divides")}
	right, wrong := newNode(t, "right").seed("1", "aborts"), newNode(t, "wrong").seed("1", "shifts")
	wrong.program = rig.Export(t, gates, "-DTABLE=9")
	right.start("--join", s.url()).awaitFindings("aborts")
	wrong.start("--join", s.url()).AwaitOutput("no contact with " + s.url())
	s.start()
	wrong.Expect(2, "this node's build id is")
	endWith(s.with(right), "aborts", "divides")
}

func TestNodesJoinThroughAnyServerOfANATSCluster(t *testing.T) {
	t.Parallel()
	routes, addresses := newProxy(t), make([]string, 3)
	var servers []*rig.Process
	for i := range addresses {
		var p *rig.Process
		p, addresses[i] = startInstalled(t, "-js", "-sd", t.TempDir(), "-n", fmt.Sprint("n", i),
			"--cluster_name", "test", "--cluster", "nats://127.0.0.1:-1", "--routes", routes.url())
		if servers = append(servers, p); i == 0 {
			routes.aim(p.AwaitOutput(`route connections on (\S+)\n`))
		}
	}
	servers[0].AwaitOutput(`metadata leader`)
	away := newProxy(t)
	a := newNode(t, "a").seed("1", "aborts").start("--join", away.url()+","+addresses[1])
	b := newNode(t, "b").seed("1", "divides").start("--join", addresses[2])
	endWith([]*node{a, b}, "aborts", "divides")
}
