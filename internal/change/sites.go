package change

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
)

// Code tells, by path within the repository and number, which lines a program has code for.
type Code map[string]map[int]bool

// Site is where a program has the code that a change bears on.
type Site struct {
	// Change is the changed line: this one, or that of a macro, constant or type which is used here.
	// It is zero if the running of this code says nothing of a changed line.
	Change Place
	Path   string
	// Lines are the statement's own or, if the optimiser has left it no code, the nearest.
	Lines []int
	// Witness lists the lines of which one runs if the statement does.
	Witness []int
	// Guarded is set if those only hold the branch before it, and Unsure if it may not have been compiled at all.
	Guarded, Unsure bool
}

// name is something that has changed, and so each of its uses.
type name struct {
	word   string
	change Place
	// path limits it to one file, with those that include it or that it includes, and function to a part of that.
	path     string
	function *function
}

// Statements lists the changed lines that could run, whether or not a program has them.
func (s *Set) Statements() (places []Place) {
	for _, f := range s.files {
		for _, number := range slices.Concat(f.edited, f.gaps) {
			line, place := s.source(f.path).line(number), Place{f.path, number}
			if line.function != nil && !s.IsPunctuation(place) && !line.statements[0].isDirective() {
				places = append(places, place)
			}
		}
	}
	return places
}

// IsPunctuation reports whether a line of a function holds no more than braces, and no code was removed before it.
func (s *Set) IsPunctuation(at Place) bool {
	line := s.source(at.Path).line(at.Line)
	return line.function != nil && !slices.ContainsFunc(line.tokens, isCode) &&
		!slices.ContainsFunc(s.files, func(f *file) bool { return f.path == at.Path && slices.Contains(f.gaps, at.Line) })
}

// Adjoin reports whether no code lies between a line and a later one.
func (s *Set) Adjoin(a, b Place) bool {
	return a.Path == b.Path && !slices.ContainsFunc(s.source(a.Path).tokensIn(a.Line+1, b.Line), isCode)
}

func isCode(word string) bool { return !slices.Contains([]string{"{", "}", ";", "else", "do"}, word) }

// Sites follows the changes into a program. linked has a line of each function that it had before it
// was optimised. unplaced names its files that have changed in a way that no line shows.
func (s *Set) Sites(code, linked Code) (sites []Site, unplaced []string) {
	w := walk{Set: s, code: code, linked: linked, visited: map[Place]bool{}, followed: map[name]bool{}}
	for _, f := range s.files {
		// From the last, so that no changed line is taken for a mere part of an #if.
		for _, number := range slices.Backward(slices.Sorted(slices.Values(slices.Concat(f.edited, f.gaps)))) {
			w.visit(Place{f.path, number}, Place{f.path, number})
		}
		w.names = append(w.names, f.removed...)
		if f.unplaced && (code[f.path] != nil || headerName.MatchString(f.path)) {
			unplaced = append(unplaced, f.path)
		}
	}
	everywhere := slices.Concat(slices.Collect(maps.Keys(code)), slices.Collect(maps.Keys(linked)), s.headers, s.Files())
	slices.Sort(everywhere)
	everywhere = slices.Compact(everywhere)
	for len(w.names) > 0 {
		next := w.names[0]
		w.names = w.names[1:]
		w.follow(next, everywhere)
	}
	return w.sites, unplaced
}

// walk is one search for the sites in a program.
type walk struct {
	*Set
	code, linked Code
	sites        []Site
	names        []name
	visited      map[Place]bool
	followed     map[name]bool
}

func (w *walk) visit(at, change Place) {
	if w.visited[at] {
		return
	}
	w.visited[at] = true
	src := w.source(at.Path)
	line, code := src.line(at.Line), w.code[at.Path]
	for _, st := range line.statements {
		// An #if that has changed, or whose macro has, changes all that it encloses.
		for number := st.last + 1; st.group != nil && number < st.group.last; number++ {
			w.visit(Place{at.Path, number}, change)
		}
	}
	f := line.function
	switch {
	case len(line.tokens) == 0:
		return
	case code[at.Line] || f != nil && len(src.codeIn(code, f.first, f.last, nil)) > 0:
		site := src.place(code, at.Line)
		site.Change, site.Path = change, at.Path
		if w.sites = append(w.sites, site); f == nil || !code[at.Line] {
			w.names = append(w.names, src.namesAt(at.Line, change)...)
		}
	case f == nil:
		w.names = append(w.names, src.namesAt(at.Line, change)...)
	case f.static || f.constant || len(src.codeIn(w.linked[at.Path], f.first, f.last, nil)) > 0:
		// The compiler may have put its result in place of each call.
		w.names = append(w.names, src.nameOf(f, change))
	}
}

// follow visits the uses of a name.
func (w *walk) follow(n name, paths []string) {
	key := name{word: n.word, path: n.path, function: n.function}
	if w.followed[key] || n.word == "" {
		return
	}
	if w.followed[key] = true; n.path != "" {
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			return path != n.path && (n.function != nil || !w.includes(path, n.path) && !w.includes(n.path, path))
		})
	}
	if n.function != nil { // a variable is used whether or not the line that sets it has run
		n.change = Place{}
	}
	for _, path := range paths {
		if !bytes.Contains(w.text(path), []byte(n.word)) {
			continue
		}
		for number, line := range w.source(path).lines {
			if (n.function == nil || line.function == n.function) && slices.Contains(line.tokens, n.word) {
				w.visit(Place{path, number}, n.change)
			}
		}
	}
}

// includes goes by the file's name alone.
func (w *walk) includes(path, other string) bool {
	return bytes.Contains(w.text(path), []byte(filepath.Base(other)+`"`))
}

// redirects reports whether lines hold a #pragma, or an #include of the project's own.
func (s *source) redirects(start, end int) bool {
	for number := start; number < end; number++ {
		for _, st := range s.line(number).statements {
			if st.isDirective("include", "pragma") && len(st.tokens) > 2 && st.tokens[2] != "<" && st.tokens[2] != "once" {
				return true
			}
		}
	}
	return false
}

// namesAt lists what a line's statements declare, within the part of the program that can see it.
func (s *source) namesAt(number int, change Place) (names []name) {
	line := s.line(number)
	for _, st := range line.statements {
		scope := name{change: change}
		switch {
		case line.function != nil && !st.isDirective():
			scope.path, scope.function = s.path, line.function
		case !headerName.MatchString(s.path) && !st.isDirective() && (st.member || slices.Contains(st.tokens, "static") || slices.Contains(st.tokens, "typedef")):
			scope.path = s.path
		}
		for _, scope.word = range st.declared() {
			names = append(names, scope)
		}
	}
	return names
}

func (s *source) nameOf(f *function, change Place) name {
	if f.static && !headerName.MatchString(s.path) {
		return name{word: f.name, change: change, path: s.path}
	}
	return name{word: f.name, change: change}
}

// codeIn lists the lines from first to last that have code, and pass a test if there is one.
func (s *source) codeIn(code map[int]bool, first, last int, test func(*line) bool) (numbers []int) {
	for number := first; number <= last; number++ {
		if code[number] && (test == nil || test(s.line(number))) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// place finds the code for a line that has some, or whose function has.
func (s *source) place(code map[int]bool, number int) (site Site) {
	at := s.line(number)
	if code[number] {
		return Site{Lines: []int{number}, Witness: []int{number}}
	}
	for _, st := range at.statements {
		site.Lines = append(site.Lines, s.codeIn(code, st.first, st.last, nil)...)
	}
	if site.Witness = site.Lines; len(site.Lines) > 0 {
		return site
	}
	f := at.function
	sameArm := func(other *line) bool { return other.arm == at.arm }
	before, after := s.codeIn(code, f.first, number, sameArm), s.codeIn(code, number, f.last, sameArm)
	site.Lines = slices.Concat(before[max(len(before)-1, 0):], after[:min(len(after), 1)])
	switch {
	case len(site.Lines) > 0:
		site.Witness = site.Lines
	case at.arm != nil && at.arm.guard >= f.first && at.arm.guard < number:
		site = s.place(code, at.arm.guard)
		site.Guarded = true
	default:
		site.Witness = s.codeIn(code, f.first, f.last, nil)
		site.Lines = site.Witness[:1]
	}
	if g := at.group; g != nil && g.first > f.first && len(s.codeIn(code, f.first, f.last, func(other *line) bool { return other.group == g })) == 0 {
		site.Unsure = true
	}
	return site
}
