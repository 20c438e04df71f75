package cluster

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"lurcher/internal/store"
)

// Metrics serves a campaign's totals in Prometheus's text format.
type Metrics struct {
	// URL is where they are served.
	URL    string
	secret string
	server http.Server
	stats  atomic.Pointer[store.Stats]
}

// ServeMetrics listens at an address. A secret, if any, must come as a bearer
// token. Any address but loopback needs one, and the certificate in o.
func ServeMetrics(text, secret string, o Options) (*Metrics, error) {
	at, err := parseAddress("--metrics", text)
	if err != nil {
		return nil, err
	}
	config, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	remote := !isLoopback(at.host)
	if remote && (secret == "" || o.Cert == "") {
		return nil, fmt.Errorf("--metrics %s is open to other machines, so it needs credentials and TLS: give --metrics-secret-file (or set LURCHER_METRICS_SECRET), --tls-cert and --tls-key", at)
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w: use a free port of this machine", err)
	}
	scheme := "http"
	if remote {
		scheme, listener = "https", tls.NewListener(listener, config)
	}
	m := &Metrics{URL: scheme + "://" + listener.Addr().String() + "/metrics", secret: secret}
	m.Update(store.Stats{})
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", m.serve)
	// A client's failed handshake is the client's to report.
	m.server = http.Server{Handler: routes, ReadTimeout: patience, WriteTimeout: patience, ErrorLog: stdlog.New(io.Discard, "", 0)}
	go func() { _ = m.server.Serve(listener) }() // it ends only at Close
	return m, nil
}

// Update replaces the totals.
func (m *Metrics) Update(stats store.Stats) { m.stats.Store(&stats) }

// Close stops serving.
func (m *Metrics) Close() error {
	if err := m.server.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (m *Metrics) serve(w http.ResponseWriter, request *http.Request) {
	if m.secret != "" && subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+m.secret)) != 1 {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "send the metrics secret as a bearer token", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	writeMetrics(w, m.stats.Load())
}

// series is one line of a metric.
type series struct {
	tags  string
	value float64
}

func one[N int | uint64 | float64](value N) series { return series{value: float64(value)} }

var tagEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// by adds a name and a value to those that tell the series from its siblings.
func (s series) by(name, value string) series {
	s.tags = strings.TrimPrefix(s.tags+","+name+`="`+tagEscapes.Replace(strings.ToValidUTF8(value, "?"))+`"`, ",")
	return s
}

func writeMetric(w io.Writer, name, help string, all ...series) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(w, "# HELP lurcher_%s %s\n# TYPE lurcher_%[1]s %[3]s\n", name, help, kind)
	for _, s := range all {
		if s.tags != "" {
			s.tags = "{" + s.tags + "}"
		}
		fmt.Fprintf(w, "lurcher_%s%s %s\n", name, s.tags, strconv.FormatFloat(s.value, 'f', -1, 64))
	}
}

func writeMetrics(w io.Writer, s *store.Stats) {
	writeMetric(w, "age_seconds", "Running time over all sessions.", one(s.Seconds))
	writeMetric(w, "workers", "Cores in use on this node.", one(s.Workers))
	writeMetric(w, "execs_total", "Runs on this node.", one(s.Execs))
	writeMetric(w, "crashes_total", "Runs on this node that crashed.", one(s.Crashes))
	writeMetric(w, "timeouts_total", "Runs on this node that timed out.", one(s.Timeouts))
	writeMetric(w, "edges", "Edges covered.", one(s.Edges))
	writeMetric(w, "program_edges", "Edges in the program.", one(s.EdgesTotal))
	writeMetric(w, "corpus", "Inputs in the corpus.", one(s.Corpus))
	writeMetric(w, "findings", "Findings, neither fixed nor silenced.", one(s.Findings))
	writeMetric(w, "checks", "Checks by verdict.",
		one(s.ChecksTotal-s.ChecksReached).by("verdict", "unreached"),
		one(s.ChecksReached-s.ChecksInfeasible-s.ChecksTriggered).by("verdict", "reached"),
		one(s.ChecksInfeasible).by("verdict", "infeasible"), one(s.ChecksTriggered).by("verdict", "triggered"))
	writeMetric(w, "inputs_total", "Inputs that this node added to the corpus.",
		one(s.Mutation.Inputs).by("work", "mutation"), one(s.Solving.Inputs).by("work", "solving"))
	writeMetric(w, "work_seconds_total", "Time that this node's workers spent.",
		one(s.Mutation.Seconds).by("work", "mutation"), one(s.Solving.Seconds).by("work", "solving"))
	writeMetric(w, "traces_total", "Traces on this node.", one(s.Solver.Traces))
	writeMetric(w, "tasks_total", "Solver tasks on this node, by result.",
		one(s.Solver.Sat).by("result", "sat"), one(s.Solver.Unsat).by("result", "unsat"), one(s.Solver.Unknown).by("result", "unknown"))
	if len(s.Nodes) == 0 {
		return
	}
	perNode := func(name, help string, value func(store.Node) series) {
		all := make([]series, len(s.Nodes))
		for i, node := range s.Nodes {
			all[i] = value(node).by("node", node.Name).by("id", node.ID)
		}
		writeMetric(w, "node_"+name, help, all...)
	}
	perNode("connected", "1 while the node is heard from.", func(n store.Node) series {
		if n.Connected {
			return one(1)
		}
		return one(0)
	})
	perNode("workers", "Cores in use.", func(n store.Node) series { return one(n.Workers) })
	perNode("execs_total", "Runs.", func(n store.Node) series { return one(n.Execs) })
	perNode("edges", "Edges covered.", func(n store.Node) series { return one(n.Edges) })
	perNode("corpus", "Inputs in the node's corpus.", func(n store.Node) series { return one(n.Corpus) })
	perNode("findings", "Findings that the node has confirmed.", func(n store.Node) series { return one(n.Findings) })
	perNode("jobs_total", "Solving jobs of the node's session.", func(n store.Node) series { return one(n.Jobs) })
	perNode("jobs_twice_total", "Solving jobs that another node finished first.", func(n store.Node) series { return one(n.JobsTwice) })
}
