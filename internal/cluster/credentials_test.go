package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// credsOf makes the credentials of a new user of the account.
func credsOf(account nkeys.KeyPair, expires int64) string {
	user := must(nkeys.CreateUser())
	claims := jwt.NewUserClaims(must(user.PublicKey()))
	claims.Expires = expires
	return string(must(jwt.FormatUserConfig(must(claims.Encode(account)), must(user.Seed()))))
}

func credsFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "user.creds")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestUnusableCredsAreRefusedWithoutAServer(t *testing.T) {
	account := must(nkeys.CreateAccount())
	const seedTitle = "-----BEGIN USER NKEY SEED"
	token, _, _ := strings.Cut(credsOf(account, 0), seedTitle)
	_, otherSeed, _ := strings.Cut(credsOf(account, 0), seedTitle)
	for text, want := range map[string]string{
		"":                            "no valid user JWT",
		"hunter2":                     "no valid user JWT",
		token:                         "no valid user seed",
		token + seedTitle + otherSeed: "seed of another",
		credsOf(account, 1e9):         "expired on 2001",
	} {
		err := (&Options{Join: "127.0.0.1", Creds: credsFile(t, text)}).Check()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

// operatorServer starts a server that lets in the users of one account.
func operatorServer(t *testing.T, account nkeys.KeyPair) string {
	operator, system := must(nkeys.CreateOperator()), must(must(nkeys.CreateAccount()).PublicKey())
	claims := jwt.NewAccountClaims(must(account.PublicKey()))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	accounts := new(server.MemAccResolver)
	check(t, accounts.Store(claims.Subject, must(claims.Encode(operator))))
	check(t, accounts.Store(system, must(jwt.NewAccountClaims(system).Encode(operator))))
	s := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts, SystemAccount: system,
		AuthTimeout: patience.Seconds(),
	}))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s.ClientURL()
}

func TestCredsAreUsedOrRefused(t *testing.T) {
	open, account := host(t, 0), must(nkeys.CreateAccount())
	guarded := operatorServer(t, account)
	creds := credsFile(t, "\ufeff"+strings.ReplaceAll(credsOf(account, 0), "\n", "\r\n"))
	first, second := start(t, "first", Options{Join: guarded, Creds: creds}), start(t, "second", Options{Join: guarded, Creds: creds})
	first.add([]byte("input"))
	second.await("the input", func() bool { return len(second.arrived) == 1 })

	for want, options := range map[string]Options{
		"refused this node's credentials": {Join: guarded, Creds: credsFile(t, credsOf(must(nkeys.CreateAccount()), 0))},
		"--creds would not be used":       {Join: open.URL(), Creds: creds},
	} {
		if _, err := Join(t.Context(), options, Member{Note: func(string) {}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestAServerRemovesOnlyItsOwnFiles(t *testing.T) {
	path := credsFile(t, "mine")
	check(t, must(startServer(&Options{Listen: "127.0.0.1:0"}, filepath.Dir(path))).stop())
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 || left[0].Name() != filepath.Base(path) {
		t.Errorf("the folder holds %v", left)
	}
}
