package cluster

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// The defaults of Options.
const (
	DefaultCampaign = "default"
	DefaultLease    = 10 * time.Second
	defaultPort     = "4222"
)

// Options say where a campaign's server is, and how to be let in.
type Options struct {
	// Listen is the address of a server to embed, and Join the URLs, with commas
	// between, of an existing one. At most one is set.
	Listen, Join string
	// Campaign tells apart the campaigns that share a server.
	Campaign string
	// Lease is how long a dead node keeps its jobs. The first node's value holds.
	Lease time.Duration

	// Secret is a token or, with User, a password. Creds is a NATS credentials file.
	User, Secret, Creds string
	// Cert and Key are this node's PEM files, and CA those that it trusts.
	Cert, Key, CA string
}

// Wanted reports whether the campaign is to have other nodes.
func (o *Options) Wanted() bool { return o.Listen != "" || o.Join != "" }

const nameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// Check finds what is wrong with the options, without using the network.
func (o *Options) Check() error {
	o.Campaign, o.Lease = cmp.Or(o.Campaign, DefaultCampaign), cmp.Or(o.Lease, DefaultLease)
	switch {
	case o.Listen != "" && o.Join != "":
		return errors.New("--listen with --join: a node that listens has joined its own server, so drop one")
	case len(o.Campaign) > 64 || strings.Trim(o.Campaign, nameLetters) != "":
		return fmt.Errorf("--campaign %q: use up to 64 letters, digits, _ and -", o.Campaign)
	case o.Lease < time.Second:
		return fmt.Errorf("--lease %v: use 1s or more", o.Lease)
	case o.User != "" && o.Secret == "":
		return errors.New("--user needs a password: give --secret-file, or set LURCHER_SECRET")
	case o.Creds != "" && o.Join == "":
		return errors.New("--creds works only with --join: give a server of your own --secret-file")
	case o.Creds != "" && o.User != "":
		return errors.New("--creds with --user: a node signs in one way, so drop one")
	}
	if o.Creds != "" {
		if _, err := readCreds(o.Creds); err != nil {
			return err
		}
	}
	if _, err := o.tlsConfig(); err != nil {
		return err
	}
	if o.Listen != "" {
		_, err := o.listenAddress()
		return err
	}
	if o.Join != "" {
		_, _, err := o.servers()
		return err
	}
	return nil
}

// address is where to listen.
type address struct {
	host string
	port int
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

// parseAddress takes a missing host for loopback, never for every interface.
func parseAddress(flag, text string) (address, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = "", text
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return address{}, fmt.Errorf("%s takes HOST:PORT, such as 127.0.0.1:%s", flag, defaultPort)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	return address{host, int(number)}, nil
}

// isLoopback looks no name up, since the answer could change.
func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

func (o *Options) listenAddress() (address, error) {
	at, err := parseAddress("--listen", strings.TrimPrefix(o.Listen, "nats://"))
	switch {
	case err != nil:
		return at, err
	case !isLoopback(at.host) && (o.Secret == "" || o.Cert == ""):
		return at, fmt.Errorf("--listen %s is open to other machines, so it needs credentials and TLS: give --secret-file (or set LURCHER_SECRET), --tls-cert and --tls-key", at)
	case o.CA != "" && o.Cert == "":
		return at, errors.New("--listen with --tls-ca checks the nodes' certificates, which needs --tls-cert and --tls-key")
	}
	return at, nil
}

// servers returns the URLs to join, and whether they must speak TLS. Its errors
// never repeat a URL that may hold a password.
func (o *Options) servers() (urls []string, secure bool, err error) {
	secure = o.CA != ""
	for text := range strings.SplitSeq(o.Join, ",") {
		if strings.Contains(text, "@") {
			return nil, false, errors.New("--join takes no credentials, since others can read a command line: use --secret-file, LURCHER_SECRET or --creds")
		}
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		server, err := url.Parse(text)
		if err != nil || server.Hostname() == "" || server.Scheme != "nats" && server.Scheme != "tls" {
			return nil, false, errors.New("--join takes nats://HOST:PORT or tls://HOST:PORT, with commas between several")
		}
		remote := !isLoopback(server.Hostname())
		if remote && o.Secret == "" && o.Creds == "" && o.Cert == "" {
			return nil, false, fmt.Errorf("--join %s is not loopback, so it needs credentials and TLS: give --secret-file (or set LURCHER_SECRET), --creds or --tls-cert", server.Host)
		}
		secure = secure || remote || server.Scheme == "tls"
		urls = append(urls, server.Scheme+"://"+net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), defaultPort)))
	}
	return urls, secure, nil
}

// tlsConfig serves a client as it is, and a server once its demands are added.
func (o *Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if (o.Cert == "") != (o.Key == "") {
		return nil, errors.New("--tls-cert and --tls-key go together: give both")
	}
	if o.Cert != "" {
		pair, err := tls.LoadX509KeyPair(o.Cert, o.Key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w: give a PEM certificate and its key", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if o.CA != "" {
		text, err := os.ReadFile(o.CA)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--tls-ca: %s holds no certificate: give a PEM file", o.CA)
		}
	}
	return config, nil
}
