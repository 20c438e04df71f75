package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/store"
	"lurcher/test/rig"
)

// listeners lists the addresses that listen in the tests' network, as the kernel spells them.
func listeners(t *testing.T) (addresses []string) {
	for _, table := range []string{"tcp", "tcp6"} {
		text, err := os.ReadFile("/proc/self/net/" + table)
		if !os.IsNotExist(err) {
			rig.Check(t, err)
		}
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); fields[3] == "0A" {
				addresses = append(addresses, fields[1])
			}
		}
	}
	return addresses
}

// This test runs alone, so every listener is its own.
func TestNoPortOpensUnaskedAndABarePortIsLoopback(t *testing.T) {
	n := newNode(t, "n")
	n.Process = rig.Start(t, rig.Command("fuzz", "-j", "1", "--no-solve", "-o", n.out(), "--", n.program))
	n.Await("the first totals", func() bool { return n.stats().Execs > 0 })
	if got := listeners(t); len(got) > 0 || len(n.stats().Nodes) > 0 {
		t.Errorf("a campaign on one machine listens on %v, and has the nodes %v", got, n.stats().Nodes)
	}
	n.Kill()
	n.start("--listen", ":4222").address()
	if got := listeners(t); !slices.Equal(got, []string{"0100007F:107E"}) {
		t.Errorf("--listen :4222 listens on %v, want 127.0.0.1 alone", got)
	}
}

func fetch(t *testing.T, client *http.Client, url, token string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	rig.Check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	rig.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	return response.StatusCode, string(text)
}

func TestReportsAndMetricsShowEveryNode(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	host := newNode(t, "host").seed("1", "aborts").start("--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0")
	guest := newNode(t, `<g"1>`)
	guest.start("--join", host.address(), "--metrics", rig.Outside+":0").Expect(2, "needs credentials and TLS")
	guest.start("--join", host.address(), "--metrics", rig.Outside+":0",
		"--metrics-secret-file", secretFile(t, "scraper"), "--tls-cert", cert, "--tls-key", key)
	host.Await("the guest's totals", func() bool {
		return slices.ContainsFunc(host.stats().Nodes, func(n store.Node) bool { return !n.Self && n.Findings == 1 })
	})

	issuer, err := os.ReadFile(cert)
	rig.Check(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(issuer)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	// The totals reach the folder a moment before they are served.
	address := host.AwaitOutput(`metrics at (http://\S+)\n`)
	for _, line := range []string{`lurcher_findings 1`, `lurcher_node_findings\{node="<g\\"1>",id="\w+"\} 1`, `lurcher_node_connected\{node="host",id="\w+"\} 1`} {
		host.Await("the metric "+line, func() bool {
			_, metrics := fetch(t, client, address, "")
			return regexp.MustCompile("(?m)^" + line + "$").MatchString(metrics)
		})
	}
	for token, want := range map[string]int{"": http.StatusUnauthorized, "guess": http.StatusUnauthorized, "scraper": http.StatusOK} {
		if got, _ := fetch(t, client, guest.AwaitOutput(`metrics at (https://\S+)\n`), token); got != want {
			t.Errorf("the token %q gives status %d, want %d", token, got, want)
		}
	}

	endWith([]*node{host, guest}, "aborts")
	host.Expect(1, "nodes 2 of 2")
	rig.Start(t, rig.Command("report", host.out())).Expect(0, "2 workers on 2 of 2 nodes", "\nhost ", "\n<g\"1> ")
	page := filepath.Join(t.TempDir(), "report.html")
	rig.Start(t, rig.Command("report", host.out(), "--html", page)).Expect(0)
	html, err := os.ReadFile(page)
	rig.Check(t, err)
	if want := "<td>&lt;g&#34;1&gt;</td><td>joined</td>"; !strings.Contains(string(html), want) {
		t.Errorf("the page lacks %s", want)
	}
}
