package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Plain lines come often at first, and then ever less often, so that a log of
// days stays short.
const (
	firstLinePause = 5.0
	lastLinePause  = 300.0
	// rateWindow is how many seconds "runs a second" is taken over.
	rateWindow = 5.0
)

// ProgressOptions tell a Progress what it shows.
type ProgressOptions struct {
	Folder *store.Folder
	// Results gets each finding as it is made. It may be nil.
	Results io.Writer
	// Limit is how long this session is to run; zero is for ever.
	Limit time.Duration
	// Findings are the ones that a resumed campaign starts with.
	Findings []*store.Finding
	// ListWraps treats harmless wraps like any other finding.
	ListWraps bool
}

// Progress shows a running campaign: a live view on a terminal, and plain lines
// elsewhere. It is safe for concurrent use.
type Progress struct {
	out     io.Writer
	options ProgressOptions
	live    bool

	mu       sync.Mutex
	view     view
	history  []store.Sample // of the last rateWindow seconds
	nextLine float64
	lastLine string
	drawn    int // lines of the live view that are on the screen
	closed   bool
}

// NewProgress starts a display on out, which is usually standard error.
func NewProgress(out io.Writer, options ProgressOptions) *Progress {
	p := &Progress{out: out, options: options, live: isTerminal(out)}
	p.view = view{colors: paletteFor(out), limit: options.Limit.Seconds(), findings: slices.Clone(options.Findings), listWraps: options.ListWraps}
	if options.Folder != nil {
		p.view.title = title(options.Folder.Campaign)
		// The campaign reads these totals too, and reports it if they are unreadable.
		if stats, err := options.Folder.LoadStats(); err == nil {
			p.view.began, p.view.lastEdge, p.view.stats = stats.Seconds, stats.Seconds, stats
		}
	}
	return p
}

// Update shows new totals. Once or twice a second is often enough.
func (p *Progress) Update(stats store.Stats) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.history) == 0 {
		p.history = append(p.history, p.view.stats.Sample())
	}
	p.history = append(p.history, stats.Sample())
	for len(p.history) > 2 && stats.Seconds-p.history[1].Seconds >= rateWindow {
		p.history = p.history[1:]
	}
	p.view.observe(stats, p.history[0])
	if p.live {
		p.above(func() {})
		return
	}
	if stats.Seconds >= p.nextLine {
		p.printLine()
		p.nextLine = stats.Seconds + min(max(firstLinePause, (stats.Seconds-p.view.began)/10), lastLinePause)
	}
}

// Finding announces a new finding, or one whose severity has been raised.
func (p *Progress) Finding(finding *store.Finding) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.view.findings = slices.DeleteFunc(p.view.findings, func(old *store.Finding) bool { return old.ID == finding.ID })
	p.view.findings = append(p.view.findings, finding)
	// A real program has hundreds of low findings, which would push the others off the screen.
	crowds := p.live && finding.Severity == program.Low && isTerminal(p.options.Results)
	if p.options.Results != nil && !crowds && (p.options.ListWraps || !Harmless(finding)) {
		p.above(func() { PrintFinding(p.options.Results, p.options.Folder, finding) })
	}
}

// Note prints a line that stays on the screen.
func (p *Progress) Note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.options.Folder != nil {
		text = p.options.Folder.Redact(text)
	}
	p.above(func() { fmt.Fprintln(p.out, "lurcher:", Text(text)) })
}

// Close leaves the last totals on the screen.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed || len(p.history) == 0:
	case p.live:
		p.above(func() {})
	default:
		p.printLine()
		for _, line := range p.view.harnesses(len(p.view.stats.Harnesses)) {
			fmt.Fprintln(p.out, line)
		}
	}
	p.closed, p.drawn = true, 0
}

func (p *Progress) printLine() {
	if line := p.view.line(); line != p.lastLine {
		fmt.Fprintln(p.out, line)
		p.lastLine = line
	}
}

// above lets write put lines where the live view is, and draws it again below
// them. The view changes no mode of the terminal, so however the process ends
// there is nothing to restore.
func (p *Progress) above(write func()) {
	if p.drawn > 0 {
		fmt.Fprint(p.out, ansi.SetModeSynchronizedOutput, "\r", ansi.CursorUp(p.drawn), ansi.EraseScreenBelow)
	}
	write()
	if !p.live || p.closed || len(p.history) == 0 {
		return
	}
	lines := p.view.render(sizeOf(p.out))
	fmt.Fprint(p.out, strings.Join(lines, "\n"), "\n", ansi.ResetModeSynchronizedOutput)
	p.drawn = len(lines)
}
