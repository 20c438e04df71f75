package cluster

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// embedded is the NATS server of a node that listens.
type embedded struct {
	*server.Server
	at  address
	dir string
	log *serverLog
}

// startServer starts a server that only this process can reach until open is
// called. It starts empty, in a new folder below parent, since the nodes' folders
// are the record: so nothing that a crash or another build left can stand in the way.
func startServer(o *Options, parent string) (*embedded, error) {
	at, err := o.listenAddress()
	if err != nil {
		return nil, err
	}
	options := &server.Options{
		Host: at.host, Port: at.port, DontListen: true, NoSigs: true,
		JetStream: true,
		// Fuzzing keeps every core busy, so a handshake can be slow.
		AuthTimeout: patience.Seconds(), TLSTimeout: patience.Seconds(),
	}
	if at.port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if options.Username = o.User; o.User != "" {
		options.Password = o.Secret
	} else {
		options.Authorization = o.Secret
	}
	if o.Cert != "" {
		if options.TLSConfig, err = o.tlsConfig(); err != nil {
			return nil, err
		}
		if o.CA != "" {
			options.TLSVerify = true
			options.TLSConfig.ClientCAs, options.TLSConfig.ClientAuth = options.TLSConfig.RootCAs, tls.RequireAndVerifyClientCert
		}
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, err
	}
	if options.StoreDir, err = os.MkdirTemp(parent, "server-"); err != nil {
		return nil, err
	}
	e := &embedded{at: at, dir: options.StoreDir, log: new(serverLog)}
	if e.Server, err = server.NewServer(options); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the NATS server: %w", err), os.RemoveAll(e.dir))
	}
	e.SetLogger(e.log, false, false)
	e.Start()
	if err := e.log.failure(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the NATS server: %w", err), e.stop())
	}
	return e, nil
}

// open lets other nodes in. By then the server knows the campaign's build, so a
// node of another cannot come first.
func (e *embedded) open() error {
	e.AcceptLoop(make(chan struct{}))
	if e.Addr() == nil {
		return fmt.Errorf("cannot listen on %s (%w): use a free port of this machine", e.at, e.log.failure())
	}
	return nil
}

func (e *embedded) stop() error {
	// The other nodes get a moment to fetch what this one published last.
	if e.NumClients() > 0 && e.Addr() != nil {
		time.Sleep(200 * time.Millisecond)
	}
	e.Shutdown()
	e.WaitForShutdown()
	return os.RemoveAll(e.dir)
}

// serverLog keeps the server's fatal error, which would otherwise end the
// process. Lesser trouble reaches the nodes as failed requests.
type serverLog struct {
	mu    sync.Mutex
	fatal error
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fatal = fmt.Errorf(format, args...)
}

func (l *serverLog) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatal
}

func (*serverLog) Errorf(string, ...any)  {}
func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
