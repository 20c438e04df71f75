package cluster

import (
	"net"
	"sync"
	"testing"

	"lurcher/test/rig"
)

// proxy passes connections on, until a test parts the network.
type proxy struct {
	listener net.Listener

	mu      sync.Mutex
	backend string
	// Once parted is set, data is lost in silence. The connections of that era stay dead.
	parted bool
	era    int
}

func newProxy(t *testing.T) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, listener.Close()) })
	p := &proxy{listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }
func (p *proxy) url() string     { return "nats://" + p.address() }

func (p *proxy) aim(backend string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.backend = backend
}

func (p *proxy) part(parted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parted = parted
	p.era++
}

func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	backend, era, parted := p.backend, p.era, p.parted
	p.mu.Unlock()
	if backend == "" || parted {
		return
	}
	server, err := net.Dial("tcp", backend)
	if err != nil {
		return
	}
	pump := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 64<<10); ; {
			size, err := from.Read(buffer)
			p.mu.Lock()
			lost := p.era != era
			p.mu.Unlock()
			if err == nil && !lost {
				_, err = to.Write(buffer[:size])
			}
			if err != nil {
				return
			}
		}
	}
	go pump(server, client)
	pump(client, server)
}
