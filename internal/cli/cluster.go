package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/campaign"
	"lurcher/internal/cluster"
	"lurcher/internal/concolic"
	"lurcher/internal/store"
	"lurcher/internal/textfile"
)

// clusterFlags join a campaign to other machines, and serve its metrics.
type clusterFlags struct {
	options                           cluster.Options
	name, secretFile                  string
	metricsAddress, metricsSecretFile string

	metrics *cluster.Metrics
}

func (f *clusterFlags) add(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.StringVar(&o.Listen, "listen", "", "embed a NATS server at this `address`, for other machines to join")
	flags.StringVar(&o.Join, "join", "", "join the campaign at this NATS `URL`; several take commas between")
	flags.StringVar(&o.Campaign, "campaign", cluster.DefaultCampaign, "the `name` that tells apart the campaigns on one server")
	flags.StringVar(&f.name, "node-name", "", "this node's `name` in reports (default HOST:FOLDER)")
	flags.DurationVar(&o.Lease, "lease", cluster.DefaultLease, "how long a dead node keeps its solving jobs")
	flags.StringVar(&f.secretFile, "secret-file", "", "a `file` with the server's token, or --user's password (default $LURCHER_SECRET)")
	flags.StringVar(&o.User, "user", "", "the `name` that goes with the secret")
	flags.StringVar(&o.Creds, "creds", "", "a NATS credentials `file` to join with")
	flags.StringVar(&o.Cert, "tls-cert", "", "this node's certificate, a PEM `file`")
	flags.StringVar(&o.Key, "tls-key", "", "the certificate's key, a PEM `file`")
	flags.StringVar(&o.CA, "tls-ca", "", "a PEM `file` of the issuers to trust; with --listen, nodes must show a certificate")
	flags.StringVar(&f.metricsAddress, "metrics", "", "serve Prometheus metrics at this `address`")
	flags.StringVar(&f.metricsSecretFile, "metrics-secret-file", "", "a `file` with the bearer token for --metrics (default $LURCHER_METRICS_SECRET)")
}

// prepare checks the flags and opens the metrics' port, before any program is
// derived. close undoes it.
func (f *clusterFlags) prepare(cmd *cobra.Command) (err error) {
	changed := cmd.Flags().Changed
	for _, name := range []string{"listen", "join", "metrics"} {
		if changed(name) && cmd.Flag(name).Value.String() == "" {
			return fmt.Errorf("--%s is empty: give it an address, or leave it out", name)
		}
	}
	for _, name := range []string{"secret-file", "creds", "tls-cert", "tls-key", "tls-ca", "metrics-secret-file"} {
		if changed(name) && cmd.Flag(name).Value.String() == "" {
			return fmt.Errorf("--%s is empty: give it a file, or leave it out", name)
		}
	}
	for _, name := range []string{"campaign", "node-name", "lease", "secret-file", "user", "creds", "tls-ca"} {
		if changed(name) && !f.options.Wanted() {
			return fmt.Errorf("--%s has no use on one machine: add --listen or --join", name)
		}
	}
	switch {
	case changed("creds") && changed("secret-file"):
		return errors.New("--creds with --secret-file: a node signs in one way, so drop one")
	case changed("metrics-secret-file") && !changed("metrics"):
		return errors.New("--metrics-secret-file has no use by itself: add --metrics")
	case changed("tls-cert") && !changed("metrics") && !f.options.Wanted():
		return errors.New("--tls-cert has no use on one machine: add --listen, --join or --metrics")
	}
	if f.options.Secret, err = readSecret(f.secretFile, "LURCHER_SECRET"); err != nil {
		return err
	}
	metricsSecret, err := readSecret(f.metricsSecretFile, "LURCHER_METRICS_SECRET")
	if err != nil {
		return err
	}
	if err := f.options.Check(); err != nil || f.metricsAddress == "" {
		return err
	}
	if f.metrics, err = cluster.ServeMetrics(f.metricsAddress, metricsSecret, f.options); err != nil {
		return err
	}
	note(cmd, "serving metrics at "+f.metrics.URL)
	return nil
}

func (f *clusterFlags) close() error {
	if f.metrics == nil {
		return nil
	}
	return f.metrics.Close()
}

// readSecret prefers the file to the variable, which it removes so that the
// program under test does not inherit it.
func readSecret(path, variable string) (string, error) {
	secret := strings.TrimSpace(os.Getenv(variable))
	if err := os.Unsetenv(variable); err != nil || path == "" {
		return secret, err
	}
	var lines []string
	err := textfile.ReadLines(path, func(line string) error {
		lines = append(lines, line)
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("cannot read the secret: %w", err)
	}
	if len(lines) != 1 {
		return "", fmt.Errorf("%s has %d lines: a secret is one line", path, len(lines))
	}
	return lines[0], nil
}

// meteredDisplay gives the metrics each update too.
type meteredDisplay struct {
	campaign.Display
	metrics *cluster.Metrics
}

func (d meteredDisplay) Update(stats store.Stats) {
	d.metrics.Update(stats)
	d.Display.Update(stats)
}

func (f *clusterFlags) metered(display campaign.Display) campaign.Display {
	if f.metrics == nil {
		return display
	}
	return meteredDisplay{display, f.metrics}
}

// join connects the campaign to the other nodes, and returns how to leave them.
func (f *clusterFlags) join(cmd *cobra.Command, config *campaign.Config) (leave func() error, err error) {
	config.Display = f.metered(config.Display)
	if !f.options.Wanted() {
		return func() error { return nil }, nil
	}
	// A worker keeps its processor while the program runs, so messages need one more.
	config.Workers = cmp.Or(config.Workers, runtime.GOMAXPROCS(0))
	if runtime.GOMAXPROCS(0) <= config.Workers {
		runtime.GOMAXPROCS(config.Workers + 1)
	}
	folder, build := config.Folder, config.Target.Build
	host, hostErr := os.Hostname()
	dir, dirErr := filepath.Abs(folder.Dir)
	stats, statsErr := folder.LoadStats()
	if err := errors.Join(hostErr, dirErr, statsErr); err != nil {
		return nil, err
	}
	node, err := cluster.Join(cmd.Context(), f.options, cluster.Member{
		ID: store.Hash([]byte(host + ":" + dir))[:12], Name: cmp.Or(f.name, host+":"+filepath.Base(dir)),
		BuildID: build.BuildID, Args: config.Target.Args, Counters: concolic.Counters(build.Manifest),
		Input: folder.Input, Peers: stats.Nodes, ServerDir: folder.TempDir("nats"), Note: config.Display.Note,
	})
	if err != nil {
		return nil, err
	}
	config.Cluster = node
	return node.Close, nil
}
