package report

import (
	"bytes"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestPageInChromium(t *testing.T) {
	dir := t.TempDir()
	var page bytes.Buffer
	must(t, sample(t).WriteHTML(&page))
	wantPlain(t, page.String())
	must(t, os.WriteFile(filepath.Join(dir, "report.html"), page.Bytes(), 0o666))
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir=" + filepath.Join(dir, "profile"), "--allow-file-access-from-files", "--dump-dom", "file://" + dir + "/inspect.html",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	dom, err := exec.CommandContext(t.Context(), "chromium", args...).Output()
	must(t, err)
	result := regexp.MustCompile(`(?s)<pre id="result">(.+?)</pre>`).FindSubmatch(dom)
	if result == nil {
		t.Fatalf("the inspection gave no result:\n%s", dom)
	}
	var views []struct {
		Dark, Overflows                     bool
		Contrast                            float64
		Foreign, DeadLinks, Findings, Plots int
		Deciding, Lines, Blocker            string
	}
	must(t, json.Unmarshal([]byte(html.UnescapeString(string(result[1]))), &views))
	if len(views) != 2 || views[0].Dark || !views[1].Dark {
		t.Fatalf("want a light and a dark view, got %+v", views)
	}
	for _, view := range views {
		const legible = 4.5
		if view.Contrast < legible || view.Overflows || view.DeadLinks > 0 {
			t.Errorf("the page reads badly: %+v", view)
		}
		if view.Foreign > 0 || !strings.Contains(view.Blocker, `a b#<img src=x>\x1b[2J.c:2:1`) || !strings.Contains(view.Blocker, `f("</p><script>")`) {
			t.Errorf("the target's text is not shown as text: %+v", view)
		}
		if view.Findings != 3 || view.Plots != 4 || view.Deciding != "3c 62 3e 00" || view.Lines != "ran,partial,partial,missed" {
			t.Errorf("the content is wrong: %+v", view)
		}
	}
}
