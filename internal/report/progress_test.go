package report

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// onTerminal returns all that show writes to a pseudo-terminal of 80 by 24.
func onTerminal(t *testing.T, show func(*os.File)) string {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer master.Close()
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: 80, Row: 24}))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	written := make(chan []byte)
	go func() {
		data, _ := io.ReadAll(master) // it ends with an error once the other side is closed
		written <- data
	}()
	show(terminal)
	must(t, terminal.Close())
	return string(<-written)
}

// screen plays the display's moves of the cursor, and returns the lines that are left.
func screen(written string) []string {
	var lines []string
	erase := regexp.MustCompile(`^.*\r\x1b\[(\d*)A\x1b\[J`)
	for _, line := range strings.Split(written, "\r\n") {
		if match := erase.FindStringSubmatch(line); match != nil {
			up, _ := strconv.Atoi(match[1])
			lines, line = lines[:len(lines)-max(up, 1)], line[len(match[0]):]
		}
		lines = append(lines, ansi.Strip(line))
	}
	return lines
}

func runCampaign(out, results io.Writer) {
	folder := store.Nowhere(store.Campaign{Command: []string{"./parser", strings.Repeat("--long-option ", 20)}})
	progress := NewProgress(out, ProgressOptions{Folder: folder, Results: results, Limit: time.Minute})
	for second := range 21 {
		progress.Update(store.Stats{Seconds: float64(second), Execs: 123456789 * uint64(second), Edges: 10 * second, EdgesTotal: 1000, Workers: 2})
		progress.Finding(&store.Finding{
			ID: fmt.Sprint(second), Kind: program.SignedOverflow, Severity: program.Medium, Function: strings.Repeat("名前", 30),
			Position: program.Position{File: "/src/parse.c", Line: second + 1},
		})
	}
	progress.Note("a note")
	progress.Close()
}

func TestLiveViewFitsAndRedrawsInPlace(t *testing.T) {
	colour := regexp.MustCompile(`\x1b\[[\d;]*m`)
	t.Setenv("TERM", "xterm")
	for _, noColor := range []string{"", "1"} {
		t.Setenv("NO_COLOR", noColor)
		written := onTerminal(t, func(terminal *os.File) { runCampaign(terminal, nil) })
		if colour.MatchString(written) != (noColor == "") {
			t.Errorf("with NO_COLOR=%s, colour is wrongly on or off", noColor)
		}
		lines := screen(written)
		text := strings.Join(lines, "\n")
		for _, want := range []string{"lurcher: a note", "20s of 1m0s", "123,456,789 a second", "20% of 1,000", "21 findings (21 medium)", "parse.c:21"} {
			if strings.Count(text, want) != 1 {
				t.Errorf("%q is not on the screen once:\n%s", want, text)
			}
		}
		for _, line := range lines {
			if ansi.StringWidth(line) >= 80 || len(lines) > 24 {
				t.Fatalf("the view does not fit:\n%s", text)
			}
		}
	}
}

func TestPlainLinesElsewhere(t *testing.T) {
	var log, results strings.Builder
	runCampaign(&log, &results)
	wantPlain(t, log.String()+results.String())
	if strings.Count(log.String(), "runs ") != 5 || !strings.Contains(log.String(), "[20s] runs 2469135780 (123456789/s), edges 200") {
		t.Errorf("the log is:\n%s", &log)
	}
	if strings.Count(results.String(), "lurcher replay") != 21 || !strings.HasPrefix(results.String(), "/src/parse.c:1: signed-overflow (medium) in ") {
		t.Errorf("the results are:\n%s", &results)
	}
}
