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
	"strings"
	"sync/atomic"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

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
	format := expfmt.NewFormat(expfmt.TypeTextPlain)
	w.Header().Set("Content-Type", string(format))
	encoder := expfmt.NewEncoder(w, format)
	for _, family := range families(m.stats.Load()) {
		if encoder.Encode(family) != nil {
			return // the client has gone
		}
	}
}

// series is one line of a metric.
type series struct {
	labels []*dto.LabelPair
	value  float64
}

func one[N int | uint64 | float64](value N) series { return series{value: float64(value)} }

// by adds a label to those that tell the series from its siblings.
func (s series) by(name, value string) series {
	s.labels = append(s.labels, &dto.LabelPair{Name: &name, Value: new(strings.ToValidUTF8(value, "?"))})
	return s
}

// family is a counter if its name ends in _total, and else a gauge.
func family(name, help string, all ...series) *dto.MetricFamily {
	f := &dto.MetricFamily{Name: new("lurcher_" + name), Help: &help}
	for _, s := range all {
		metric := &dto.Metric{Label: s.labels}
		if strings.HasSuffix(name, "_total") {
			f.Type, metric.Counter = dto.MetricType_COUNTER.Enum(), &dto.Counter{Value: &s.value}
		} else {
			f.Type, metric.Gauge = dto.MetricType_GAUGE.Enum(), &dto.Gauge{Value: &s.value}
		}
		f.Metric = append(f.Metric, metric)
	}
	return f
}

func families(s *store.Stats) (list []*dto.MetricFamily) {
	add := func(name, help string, all ...series) { list = append(list, family(name, help, all...)) }
	add("age_seconds", "Running time over all sessions.", one(s.Seconds))
	add("workers", "Cores in use on this node.", one(s.Workers))
	add("execs_total", "Runs on this node.", one(s.Execs))
	add("crashes_total", "Runs on this node that crashed.", one(s.Crashes))
	add("timeouts_total", "Runs on this node that timed out.", one(s.Timeouts))
	add("edges", "Edges covered.", one(s.Edges))
	add("program_edges", "Edges in the program.", one(s.EdgesTotal))
	add("corpus", "Inputs in the corpus.", one(s.Corpus))
	add("findings", "Findings, neither fixed nor silenced.", one(s.Findings))
	add("checks", "Checks by verdict.",
		one(s.ChecksTotal-s.ChecksReached).by("verdict", "unreached"),
		one(s.ChecksReached-s.ChecksInfeasible-s.ChecksTriggered).by("verdict", "reached"),
		one(s.ChecksInfeasible).by("verdict", "infeasible"), one(s.ChecksTriggered).by("verdict", "triggered"))
	add("inputs_total", "Inputs that this node added to the corpus.",
		one(s.Mutation.Inputs).by("work", "mutation"), one(s.Solving.Inputs).by("work", "solving"))
	add("work_seconds_total", "Time that this node's workers spent.",
		one(s.Mutation.Seconds).by("work", "mutation"), one(s.Solving.Seconds).by("work", "solving"))
	add("traces_total", "Traces on this node.", one(s.Solver.Traces))
	add("tasks_total", "Solver tasks on this node, by result.",
		one(s.Solver.Sat).by("result", "sat"), one(s.Solver.Unsat).by("result", "unsat"), one(s.Solver.Unknown).by("result", "unknown"))
	if len(s.Nodes) == 0 {
		return list
	}
	perNode := func(name, help string, value func(store.Node) series) {
		all := make([]series, len(s.Nodes))
		for i, node := range s.Nodes {
			all[i] = value(node).by("node", node.Name).by("id", node.ID)
		}
		add("node_"+name, help, all...)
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
	return list
}
