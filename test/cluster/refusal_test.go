package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lurcher/test/rig"
)

// certificate makes a certificate that is its own issuer, for the tests' addresses.
func certificate(t *testing.T) (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Check(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(rig.Outside)},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	rig.Check(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	rig.Check(t, err)
	write := func(kind string, data []byte) string {
		return rig.Write(t, filepath.Join(t.TempDir(), "pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	return write("CERTIFICATE", signed), write("PRIVATE KEY", secret)
}

func secretFile(t *testing.T, text string) string {
	return rig.Write(t, filepath.Join(t.TempDir(), "secret"), text)
}

func TestOnlyTheSameBuildGetsIn(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		s.start()
		first := newNode(t, "first").seed("1", "aborts").start("--join", s.url())
		first.awaitState("first", true)

		wrong := newNode(t, "wrong").seed("1", "shifts")
		wrong.program = rig.Export(t, gates, "-DTABLE=9")
		wrong.start("--join", s.url()).Expect(2, "this node's build id is", "copy the folder that 'lurcher build' exports")
		wrong.start("--join", s.url(), "--campaign", "another").awaitState("wrong", true)
		endWith([]*node{wrong}, "shifts")

		copied := newNode(t, "copied").seed("1", "divides")
		copied.program = filepath.Join(t.TempDir(), "copy")
		rig.Check(t, os.CopyFS(copied.program, os.DirFS(first.program)))
		nodes := []*node{first, copied.start("--join", s.url())}
		if s.host != nil {
			source, err := os.ReadFile(gates)
			rig.Check(t, err)
			rebuilt := newNode(t, "rebuilt")
			rebuilt.program = filepath.Join(rig.Export(t, rig.Write(t, filepath.Join(t.TempDir(), "gates.c"), string(source))), "program")
			nodes = append(nodes, rebuilt.start("--join", s.url()))
		}
		endWith(s.with(nodes...), "aborts", "divides")
	})
}

func TestOnlyTheRightCredentialsGetIn(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		const secret = "open-sesame"
		cert, key := certificate(t)
		stranger, _ := certificate(t)
		right := secretFile(t, "\ufeff"+secret+"\r\n")
		if s.host != nil {
			s.flags = []string{"--secret-file", right, "--tls-cert", cert, "--tls-key", key}
		} else {
			s.flags = []string{"--auth", secret, "--tls", "--tlscert", cert, "--tlskey", key}
		}
		s.start()
		intruder := newNode(t, "intruder").seed("1", "shifts")
		intruder.start("--join", s.url(), "--tls-ca", cert).Expect(2, "refused this node's credentials")
		intruder.start("--join", s.url(), "--tls-ca", cert, "--secret-file", secretFile(t, "guess")).Expect(2, "refused this node's credentials")
		intruder.start("--join", s.url(), "--tls-ca", stranger, "--secret-file", right).Expect(2, "cannot trust", "--tls-ca")

		a := newNode(t, "a").seed("1", "aborts").start("--join", s.url(), "--tls-ca", cert, "--secret-file", right)
		b := newNode(t, "b").seed("1", "divides")
		b.env = []string{"LURCHER_SECRET=" + secret}
		b.start("--join", s.url(), "--tls-ca", cert)
		nodes := s.with(a, b)
		endWith(nodes, "aborts", "divides")
		for _, n := range nodes {
			record, err := os.ReadFile(filepath.Join(n.out(), "campaign.json"))
			rig.Check(t, err)
			if strings.Contains(n.Output()+string(record), secret) {
				t.Errorf("%s shows the secret", n.name)
			}
		}
	})
}

func TestOffLoopbackTakesCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	secret := []string{"--user", "fuzzer", "--secret-file", secretFile(t, "open-sesame")}
	identity := []string{"--tls-cert", cert, "--tls-key", key, "--tls-ca", cert}
	host, guest := newNode(t, "host").seed("1", "aborts"), newNode(t, "guest").seed("1", "divides")
	for _, flags := range [][]string{nil, secret, identity} {
		host.start(append(flags, "--listen", rig.Outside+":0")...).Expect(2, "needs credentials and TLS")
	}
	address := host.start(append(append(secret, identity...), "--listen", rig.Outside+":0")...).address()
	guest.start("--join", address).Expect(2, "needs credentials and TLS")
	guest.start("--join", "nats://fuzzer:open-sesame@"+address).Expect(2, "--join takes no credentials")
	if strings.Contains(guest.Output(), "sesame") {
		t.Error("the password was repeated")
	}
	guest.start(append(secret, "--join", address, "--tls-ca", cert)...).Expect(2, "refused this node's certificate")

	_, plain := startInstalled(t, "-js", "-sd", t.TempDir(), "-a", rig.Outside)
	guest.start(append(secret, "--join", plain)...).Expect(2, "does not offer TLS")

	guest.start(append(append(secret, identity...), "--join", address)...)
	endWith([]*node{guest, host}, "aborts", "divides")
}

func TestAServerThatCannotServeIsNamed(t *testing.T) {
	t.Parallel()
	_, address := startInstalled(t)
	n := newNode(t, "n")
	n.start("--join", address).Expect(2, "start nats-server with -js")
	n.start("--listen", address).Expect(2, "cannot listen on "+address, "address already in use")
}
