package store

import (
	"strings"
	"testing"

	"lurcher/internal/program"
)

const secret = `open "sesame" 42`

func wantNoSecret(t *testing.T, dir string) {
	t.Helper()
	for path, content := range snapshot(t, dir) {
		if strings.Contains(content, "sesame") {
			t.Errorf("%s holds the value: %s", path, content)
		}
	}
}

// leak writes the secret wherever a campaign could.
func leak(t *testing.T, f *Folder) {
	t.Helper()
	finding := newFinding("bb", program.High)
	finding.Message, finding.Fault = "abort: "+secret, secret
	finding.Explanation = &Explanation{Text: "byte 0 = s", Fields: []Field{{Value: "sesame"}}}
	_, _, err := f.AddInput([]byte("<" + secret))
	must(t, err)
	must(t, f.AddFinding(finding, []byte(secret+"!!"), []byte(secret)))
	must(t, f.UpdateFinding(finding, []byte(secret+"!")))
	_, err = f.AddFlaky(finding, []byte(secret))
	must(t, err)
}

func wantInputsWhole(t *testing.T, dir, value string) {
	t.Helper()
	f, err := Open(dir)
	must(t, err)
	f.UseEnv([]string{"KEY=" + value})
	must(t, f.Damage())
	input, err := f.FindingInput("bb")
	if string(input) != value+"!" || !corpusOf(t, f)["<"+value] || strings.Join(f.Campaign.Env, " ") != "KEY" {
		t.Errorf("the input is %q (%v), the corpus %v, the variables %q", input, err, corpusOf(t, f), f.Campaign.Env)
	}
}

func TestValuesAreWithheld(t *testing.T) {
	campaign := testCampaign
	campaign.Env = []string{"KEY=" + secret}
	f, err := Create(t.TempDir(), campaign)
	must(t, err)
	leak(t, f)
	if input, err := f.Input(Hash([]byte("<" + secret))); string(input) != "<"+secret {
		t.Errorf("the input is %q, %v", input, err)
	}
	must(t, f.Close())
	wantNoSecret(t, f.Dir)
	wantInputsWhole(t, f.Dir, secret)
	wantInputsWhole(t, f.Dir, "its successor")
}

func TestSavedValuesLeaveWithTheNextWrite(t *testing.T) {
	for _, write := range []func(string){
		func(dir string) {
			campaign := testCampaign
			campaign.Env = []string{"KEY"}
			f, err := Create(dir, campaign)
			must(t, err)
			must(t, f.Close())
		},
		func(dir string) {
			f, err := Open(dir)
			must(t, err)
			must(t, f.Lock())
			must(t, f.SaveStats(Stats{}))
			must(t, f.Close())
		},
	} {
		f := create(t, t.TempDir())
		leak(t, f)
		f.Campaign.Env = []string{"KEY=" + secret}
		must(t, f.writeJSON(f.path(campaignName), f.Campaign))
		must(t, f.Close())
		write(f.Dir)
		wantNoSecret(t, f.Dir)
		wantInputsWhole(t, f.Dir, secret)
	}
}

func TestRedact(t *testing.T) {
	f := Nowhere(Campaign{})
	f.UseEnv([]string{"N=1", "PIN=4711", "MODE=MODE", "KEY=" + secret, "PEM=first line\nsecond line", "EMPTY="})
	for text, want := range map[string]string{
		"read of 1 byte, N=1, N=12": "read of 1 byte, N=${lurcher:N}, N=12",
		"pin 4711 at 0x47110":       "pin ${lurcher:PIN} at 0x47110",
		"MODE":                      "${lurcher:MODE}",
		`xopen \"sesame\" 42x`:      "x${lurcher:KEY}x",
		"what(): second line":       "what(): ${lurcher:PEM}",
	} {
		if got := f.Redact(f.Redact(text)); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
