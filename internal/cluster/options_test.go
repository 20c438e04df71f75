package cluster

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestCheck(t *testing.T) {
	const guard = "needs credentials and TLS"
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{Listen: "4222"}, ""},
		{Options{Listen: "[::1]:0"}, ""},
		{Options{Listen: "nats://localhost:4222"}, ""},
		{Options{Join: "localhost, nats://127.0.0.2:5"}, ""},
		{Options{Listen: "0.0.0.0:4222"}, guard},
		{Options{Listen: "[::]:4222", Secret: "s"}, guard},
		{Options{Join: "nats://127.0.0.1,nats://elsewhere.invalid"}, guard},
		{Options{Join: "127.0.0.1.invalid"}, guard},
		{Options{Join: "nats://me:hunter2@127.0.0.1"}, "takes no credentials"},
		{Options{Listen: "me:hunter2@127.0.0.1:1"}, "takes HOST:PORT"},
		{Options{Join: "http://127.0.0.1"}, "takes nats://HOST:PORT"},
		{Options{Listen: "127.0.0.1"}, "takes HOST:PORT"},
		{Options{Listen: ":65536"}, "takes HOST:PORT"},
		{Options{Listen: ":1", Join: "localhost"}, "drop one"},
		{Options{Listen: ":1", Campaign: "a.b"}, "letters, digits"},
		{Options{Listen: ":1", Lease: time.Millisecond}, "1s or more"},
		{Options{Listen: ":1", User: "me"}, "needs a password"},
		{Options{Listen: ":1", Cert: "cert"}, "go together"},
		{Options{Join: "localhost", CA: "options.go"}, "holds no certificate"},
		{Options{Join: "localhost", Creds: "absent"}, "no such file"},
	} {
		got := ""
		if err := c.options.Check(); err != nil {
			got = err.Error()
		}
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v gives %q, want %q", c.options, got, c.want)
		}
	}
}

func TestOneRemoteServerMakesAllNeedTLS(t *testing.T) {
	urls, secure, err := (&Options{Join: "[::1],elsewhere.invalid:5", Secret: "s"}).servers()
	if want := []string{"nats://[::1]:4222", "nats://elsewhere.invalid:5"}; err != nil || !secure || !slices.Equal(urls, want) {
		t.Errorf("got %q, secure %v, error %v", urls, secure, err)
	}
}

func FuzzAmounts(f *testing.F) {
	f.Add(encodeAmounts([]amount{{0, 1}, {5, 300}, {999, 2}}, 64)[0])
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit, room = 1000, 12
		amounts, ok := decodeAmounts(data, limit)
		if !ok {
			return
		}
		var again []amount
		for _, part := range encodeAmounts(amounts, room) {
			more, ok := decodeAmounts(part, limit)
			if !ok || len(part) > room {
				t.Fatalf("the part %x is unreadable or too long", part)
			}
			again = append(again, more...)
		}
		if !slices.Equal(again, amounts) {
			t.Errorf("%v came back as %v", amounts, again)
		}
	})
}
