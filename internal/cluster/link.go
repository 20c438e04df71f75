package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// format is the version of what nodes publish. Nodes of two versions do not mix.
const format = 1

// errLeft ends a link whose node has published everything and gone.
var errLeft = errors.New("the node has left")

// refusal is an error that trying again will not mend.
type refusal struct{ error }

func refuse(layout string, args ...any) error { return refusal{fmt.Errorf(layout, args...)} }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// link is one connection to the server. Any error ends it, and the next starts afresh.
type link struct {
	*Node
	conn *nats.Conn
	// closed is closed with the connection.
	closed chan struct{}
	js     jetstream.JetStream

	inputLog, eventLog *log
	leases, nodes      jetstream.KeyValue
	large              jetstream.ObjectStore
	lease              time.Duration
	// stalled is set from a claim that got no answer until the server next gives one.
	stalled atomic.Bool
}

// connect makes a link, and learns what the server holds.
func (n *Node) connect(ctx context.Context) (*link, error) {
	l := &link{Node: n, closed: make(chan struct{})}
	if err := l.dial(ctx); err != nil {
		return nil, l.explain(err)
	}
	for _, step := range []func(context.Context) error{l.enrol, l.openStores, l.catchUp} {
		if err := step(ctx); err != nil {
			l.conn.Close()
			return nil, l.explain(err)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.link = l
	return l, nil
}

// dialer makes connections that end with its context, even within a handshake.
type dialer struct {
	ctx     context.Context
	release []func() bool
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(d.ctx, network, address)
	if err == nil {
		d.release = append(d.release, context.AfterFunc(d.ctx, func() { _ = conn.Close() }))
	}
	return conn, err
}

func (l *link) dial(ctx context.Context) (err error) {
	o, d := &l.options, &dialer{ctx: ctx}
	defer func() {
		for _, release := range d.release {
			release()
		}
	}()
	options := []nats.Option{
		nats.Name("lurcher " + l.member.Name), nats.NoReconnect(), nats.Timeout(patience), nats.FlusherTimeout(patience),
		nats.SetCustomDialer(d), nats.SkipHostLookup(),
		nats.ClosedHandler(func(*nats.Conn) { close(l.closed) }),
		// These errors also fail a request, and the default handler would print them.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	switch {
	case o.Creds != "":
		creds, err := readCreds(o.Creds)
		if err != nil {
			return refuse("%w", err)
		}
		options = append(options, creds)
	case o.User != "":
		options = append(options, nats.UserInfo(o.User, o.Secret))
	case o.Secret != "":
		options = append(options, nats.Token(o.Secret))
	}
	var urls []string
	if l.server != nil {
		options = append(options, nats.InProcessServer(l.server))
	} else {
		// The files are read for each link, so a renewed certificate is taken up.
		config, err := o.tlsConfig()
		if err != nil {
			return err
		}
		var secure bool
		if urls, secure, err = o.servers(); err != nil {
			return err
		}
		if secure {
			options = append(options, nats.Secure(config))
		}
	}
	if l.conn, err = nats.Connect(strings.Join(urls, ","), options...); err != nil {
		return err
	}
	if o.Creds != "" && !l.conn.AuthRequired() {
		l.conn.Close()
		return refuse("%s lets anyone in, so --creds would not be used: check the address and the server's set-up, or drop --creds", l.where)
	}
	if l.js, err = jetstream.New(l.conn, jetstream.WithDefaultTimeout(patience)); err != nil {
		l.conn.Close()
	}
	return err
}

// explain turns the errors that have a known mend into refusals.
func (l *link) explain(err error) error {
	var unverified *tls.CertificateVerificationError
	var denied *jetstream.APIError
	text := strings.ToLower(err.Error())
	switch {
	case isRefusal(err):
		return err
	case strings.Contains(text, "authorization violation"), strings.Contains(text, "authentication expired"):
		return refuse("%s refused this node's credentials: check --secret-file or LURCHER_SECRET, --user and --creds", l.where)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return refuse("%s does not offer TLS, so nothing was sent to it: give the server a certificate", l.where)
	case errors.As(err, &unverified):
		return refuse("cannot trust %s (%w): give --tls-ca its certificate's issuer, and use a name that the certificate has", l.where, unverified.Err)
	case strings.Contains(text, "remote error: tls"):
		return refuse("%s refused this node's certificate (%w): give --tls-cert and --tls-key one that it trusts", l.where, err)
	case l.conn == nil:
		return err
	case errors.Is(l.conn.LastError(), nats.ErrPermissionViolation):
		return refuse("%s denies this user (%w): allow it lurcher.>, $JS.>, $KV.>, $O.> and _INBOX.>", l.where, l.conn.LastError())
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount), errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, errNoJetStream):
		return refuse("%s has no JetStream for this user: start nats-server with -js, or enable it for the account", l.where)
	case errors.As(err, &denied) && denied.Code == 400 && !lostRace(denied):
		return refuse("%s refused the campaign's streams (%s): raise the account's JetStream limits", l.where, denied.Description)
	}
	return err
}

// lostRace reports whether another node may have been making the same stream, which a new link finds.
func lostRace(denied *jetstream.APIError) bool {
	const subjectsOverlap jetstream.ErrorCode = 10065
	return denied.ErrorCode == jetstream.JSErrCodeStreamNameInUse || denied.ErrorCode == subjectsOverlap
}

var errNoJetStream = errors.New("no JetStream")

// name is what one of the campaign's streams or buckets is called.
func (l *link) name(part string) string { return "lurcher_" + l.options.Campaign + "_" + part }

// bucket opens a key-value store. One that exists is left as it is, since an
// operator may have given it replicas.
func (l *link) bucket(ctx context.Context, part string, ttl time.Duration) (jetstream.KeyValue, error) {
	bucket, err := l.js.KeyValue(ctx, l.name(part))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = l.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: l.name(part), TTL: ttl})
	}
	return bucket, err
}

// charter is what the first node says the campaign is.
type charter struct {
	Format  int      `json:"format"`
	BuildID string   `json:"build_id"`
	Args    []string `json:"args"`
}

const charterKey = "campaign"

// enrol founds the campaign, or checks that this node belongs to it.
func (l *link) enrol(ctx context.Context) (err error) {
	var major, minor int
	version := l.conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 9) {
		return refuse("%s is NATS %s: use 2.9 or later", l.where, version)
	}
	if l.nodes, err = l.bucket(ctx, "nodes", 0); err != nil {
		// In a NATS cluster, another server may yet come to answer.
		if errors.Is(err, nats.ErrNoResponders) && l.conn.ConnectedClusterName() == "" {
			return errNoJetStream
		}
		return err
	}
	ours := charter{Format: format, BuildID: l.member.BuildID, Args: l.member.Args}
	text, err := json.Marshal(ours)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := l.nodes.Create(ctx, charterKey, text); !isTaken(err) {
		return err
	}
	entry, err := l.nodes.Get(ctx, charterKey)
	if err != nil {
		return err
	}
	var theirs charter
	switch name := l.options.Campaign; {
	case json.Unmarshal(entry.Value(), &theirs) != nil || theirs.Format != format:
		return refuse("the campaign %q at %s was begun by another version of lurcher: install that one, or start another campaign with --campaign NAME", name, l.where)
	case theirs.BuildID != ours.BuildID:
		return refuse("this node's build id is %s, but the campaign %q at %s has %s: build with the same sources, flags and clang, or copy the folder that 'lurcher build' exports; to start another campaign, use --campaign NAME",
			ours.BuildID, name, l.where, theirs.BuildID)
	case !slices.Equal(theirs.Args, ours.Args):
		l.member.Note(fmt.Sprintf("the campaign's first node gives the program the arguments %q, and this one %q: a finding may show on only one of them", theirs.Args, ours.Args))
	}
	return nil
}

func (l *link) openStores(ctx context.Context) (err error) {
	if l.leases, err = l.bucket(ctx, "leases", l.options.Lease); err != nil {
		return err
	}
	status, err := l.leases.Status(ctx)
	if err != nil {
		return err
	}
	l.lease = max(status.TTL(), time.Second)
	if l.large, err = l.js.ObjectStore(ctx, l.name("large")); errors.Is(err, jetstream.ErrBucketNotFound) {
		l.large, err = l.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: l.name("large")})
	}
	if err != nil {
		return err
	}
	if l.inputLog, err = l.openLog(ctx, "inputs", &l.inputsRead); err != nil {
		return err
	}
	l.eventLog, err = l.openLog(ctx, "events", &l.eventsRead)
	return err
}

// catchUp reads the events so far, so that no finished job is claimed, and queues
// whatever the server lacks.
func (l *link) catchUp(ctx context.Context) error {
	if l.eventLog.fresh {
		l.mu.Lock()
		l.jobs.forgetLog()
		l.counts.forgetLog()
		l.findings.forgetLog()
		l.mu.Unlock()
	}
	if err := l.eventLog.readBacklog(ctx, l.hearEvent); err != nil {
		return err
	}
	// Inputs are read only as fast as they are run, so their names are asked for.
	listed, err := l.inputLog.names(ctx)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inputs.logged = listed
	l.inputs.requeue()
	l.findings.requeue()
	l.jobs.requeue()
	l.counts.unchecked = true
	return nil
}

// serve runs the link until it fails, or the node has left.
func (l *link) serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.inputLog.follow(ctx, l.hearInput) })
	group.Go(func() error { return l.eventLog.follow(ctx, l.hearEvent) })
	group.Go(func() error { return l.publish(ctx) })
	group.Go(func() error { return l.watchNodes(ctx) })
	group.Go(func() error { return every(ctx, l.reportPause, l.reportSelf) })
	group.Go(func() error { return every(ctx, func() time.Duration { return l.lease / 4 }, l.renewLeases) })
	group.Go(func() error { return every(ctx, func() time.Duration { return patience }, l.checkLogs) })
	group.Go(func() error {
		select {
		case <-ctx.Done():
		case <-l.closed:
		}
		l.mu.Lock()
		l.link = nil
		l.mu.Unlock()
		l.conn.Close()
		return nats.ErrConnectionClosed
	})
	err := group.Wait()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer in %v", patience)
	case errors.Is(err, nats.ErrConnectionClosed), errors.Is(err, jetstream.ErrMsgIteratorClosed):
		return errors.New("the connection was closed")
	}
	return err
}

// checkLogs fails if an operator has purged or replaced a stream.
func (l *link) checkLogs(ctx context.Context) error {
	if err := l.inputLog.check(ctx); err != nil {
		return err
	}
	return l.eventLog.check(ctx)
}

// every does a chore now and after each pause, until it fails or ctx ends.
func every(ctx context.Context, pause func() time.Duration, chore func(context.Context) error) error {
	for {
		bounded, cancel := context.WithTimeout(ctx, patience)
		err := chore(bounded)
		cancel()
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause()):
		}
	}
}

// isTaken reports whether a write failed only because another node's came first.
func isTaken(err error) bool {
	var answer *jetstream.APIError
	return errors.Is(err, jetstream.ErrKeyExists) ||
		errors.As(err, &answer) && answer.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant
}
