package argv

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"lurcher/internal/program"
)

const (
	// mostForms bounds the accepted spellings that are kept of one option, and mostOptions those learnt of.
	mostForms   = 48
	mostOptions = 2048
)

// commonValues are tried on every option before the program's own. They are formats, as for scanf.
var commonValues = strings.Fields(`1 0 2 3 8 16 90 1000 -1 a %d,%d %d:%d %dx%d %d-%d %d,%d,%d,%d a=%d`)

// Catalogue is what is known of a program's options. A survey tries each of them with each value,
// and so learns which forms the program accepts. It is safe for concurrent use.
type Catalogue struct {
	// values are formats, and numbers those among the program's own that are one.
	values, numbers []string

	mu      sync.RWMutex
	options []*option
	// accepted lists the options that have a form, and next is the survey's place.
	accepted []*option
	next     int
}

// style is a way to give an option its value.
type style int

const (
	alone    style = iota // -v
	apart                 // -n 5
	attached              // -n5, --level=5
	styles
)

type option struct {
	program.Option
	forms []form
	// paths holds the path hash of each of the survey's forms.
	paths map[uint64]bool
	// closed marks the styles that need no more probes.
	closed [styles]bool
	// quitPath is the path on which the option alone ends the program, and
	// informs is set if that is a success, as with --help.
	quitPath uint64
	informs  bool
}

// form is a spelling of an option that the program accepts, and the edges of the survey's run with it.
type form struct {
	words []string
	edges int
}

// NewCatalogue starts from what the program's code shows.
func NewCatalogue(line program.CommandLine) *Catalogue {
	c := &Catalogue{values: slices.Clone(commonValues)}
	for _, value := range line.Values {
		if !slices.Contains(c.values, value) {
			c.values = append(c.values, value)
		}
		// A value that is scanned is often one of a list.
		if len(conversion.FindAllString(value, 2)) == 2 {
			c.values = append(c.values, value+","+value, value+":"+value)
		}
		if value != "" && number.FindString(value) == value {
			c.numbers = append(c.numbers, value)
		}
	}
	for _, found := range line.Options {
		c.options = append(c.options, &option{Option: found})
	}
	c.Restart()
	return c
}

// Restart begins the survey again, for an input on which the program gets further.
func (c *Catalogue) Restart() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next = 0
	for _, o := range c.options {
		o.paths, o.quitPath, o.informs = map[uint64]bool{}, 0, false
		isLong, endsInEquals := strings.HasPrefix(o.Name, "--"), strings.HasSuffix(o.Name, "=")
		switch o.Value {
		case program.NoValue:
			o.closed = [styles]bool{apart: true, attached: true}
		case program.RequiredValue:
			o.closed = [styles]bool{alone: true, apart: isLong, attached: !isLong}
		case program.OptionalValue:
			o.closed = [styles]bool{apart: true}
		default:
			o.closed = [styles]bool{alone: endsInEquals, apart: endsInEquals}
		}
	}
}

func (o *option) spell(s style, value string) []string {
	switch {
	case s == alone:
		return []string{o.Name}
	case s == apart:
		return []string{o.Name, value}
	case strings.HasPrefix(o.Name, "--") && !strings.HasSuffix(o.Name, "="):
		return []string{o.Name + "=" + value}
	}
	return []string{o.Name + value}
}

// Probe is one step of the survey.
type Probe struct {
	Words []string
	// Decoy, if there is one, is Words with a name that no program knows.
	Decoy []string

	option *option
	style  style
}

// Result is what the program did with a probe.
type Result struct {
	Path, DecoyPath uint64
	Edges           int
	// Reads is set if it read its input and ran to its end, and Succeeds if it exited with 0.
	Reads, Succeeds bool
}

// Surveying reports whether the survey has probes left.
func (c *Catalogue) Surveying() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.next < c.steps()
}

func (c *Catalogue) steps() int { return len(c.values) * int(styles) * len(c.options) }

// Probe hands out the survey's next step. Every option gets one value before any gets the next.
func (c *Catalogue) Probe() (probe Probe, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; c.next < c.steps() && !ok; c.next++ {
		round := c.next / len(c.options)
		o, s, value := c.options[c.next%len(c.options)], style(round%int(styles)), round/int(styles)
		if ok = !o.closed[s] && (s != alone || value == 0); !ok {
			continue
		}
		ascending := []string{"1", "2", "24", "30"}
		text := fill(c.values[value], func(index int) string { return ascending[index%len(ascending)] })
		if probe = (Probe{Words: o.spell(s, text), option: o, style: s}); value == 0 && o.Value == program.UnknownValue {
			name := []byte(o.Name)
			name[len(o.Name)-len(strings.TrimLeft(o.Name, "-"))] = '~'
			probe.Decoy = (&option{Option: program.Option{Name: string(name)}}).spell(s, text)
		}
	}
	return probe, ok
}

// Learn takes a probe's result, and reports whether that is the first value that its option was seen to accept.
func (c *Catalogue) Learn(probe Probe, result Result) (firstValue bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := probe.option
	switch {
	case probe.Decoy != nil && result.Path == result.DecoyPath,
		probe.style != alone && result.Path == o.quitPath && o.informs:
		o.closed[probe.style] = true
	case probe.style == alone && !result.Reads:
		o.quitPath, o.informs = result.Path, result.Succeeds
	case probe.style == apart && probe.Decoy != nil && !result.Reads && len(o.forms) > 0:
		o.closed[apart] = true // a flag, whose value was taken for the input's name
	case result.Reads && !o.paths[result.Path^uint64(probe.style)]:
		o.paths[result.Path^uint64(probe.style)] = true
		firstValue = probe.style != alone && !slices.ContainsFunc(o.forms, o.hasValue)
		c.accept(o, form{probe.Words, result.Edges})
	}
	return firstValue
}

func (o *option) hasValue(f form) bool { return len(f.words) > 1 || f.words[0] != o.Name }

func (c *Catalogue) accept(o *option, f form) {
	switch {
	case slices.ContainsFunc(o.forms, func(known form) bool { return slices.Equal(known.words, f.words) }):
		return
	case len(o.forms) == 0:
		c.accepted = append(c.accepted, o)
	case len(o.forms) == mostForms:
		o.forms = slices.Delete(o.forms, mostForms/2, mostForms/2+1) // the survey's first and the latest stay
	}
	o.forms = append(o.forms, f)
}

// Adopt learns from options with which the program has read its input, such as the solver's.
func (c *Catalogue) Adopt(words []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, group := range Groups(words) {
		o := c.find(group[0])
		// The survey counts its steps by the options.
		if o == nil && len(c.options) < mostOptions && c.next >= c.steps() && strings.Trim(group[0], "-") != "" {
			o = &option{Option: program.Option{Name: group[0]}, paths: map[uint64]bool{}}
			c.options = append(c.options, o)
			c.next = c.steps()
		}
		if o != nil {
			adopted := form{words: group}
			if len(o.forms) > 0 {
				adopted.edges = o.forms[0].edges // it has not been measured on the survey's input
			}
			c.accept(o, adopted)
		}
	}
}

// find returns the option with the longest name that starts a word, or nil.
func (c *Catalogue) find(word string) (found *option) {
	for _, o := range c.options {
		if strings.HasPrefix(word, o.Name) && (o.Value != program.NoValue || word == o.Name) && (found == nil || len(o.Name) > len(found.Name)) {
			found = o
		}
	}
	return found
}

// Absent lists an accepted form of each option that words lack. One that may have a value is in both lists.
func (c *Catalogue) Absent(random *rand.Rand, words []string) (flags, valued [][]string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	present := map[*option]bool{}
	for _, group := range Groups(words) {
		present[c.find(group[0])] = true
	}
	for _, o := range c.accepted {
		if at := slices.IndexFunc(o.forms, o.hasValue); !present[o] && at >= 0 {
			valued = append(valued, goodForm(random, o.forms[at:]))
		}
		if !present[o] && !o.hasValue(o.forms[0]) {
			flags = append(flags, o.forms[0].words)
		}
	}
	return flags, valued
}

// goodForm leans to the forms with which more code runs. Many others make the program skip its work.
func goodForm(random *rand.Rand, forms []form) []string {
	best := pick(random, forms)
	for range random.IntN(6) {
		if other := pick(random, forms); other.edges > best.edges {
			best = other
		}
	}
	return best.words
}

// Count tells how many options were found, and how many of them the program was seen to accept.
func (c *Catalogue) Count() (found, accepted int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.options), len(c.accepted)
}

// With adds an option to words. A command's name, which has no dash, goes first.
func With(words, form []string) []string {
	if strings.HasPrefix(form[0], "-") {
		return slices.Concat(words, form)
	}
	return slices.Concat(form, words)
}
