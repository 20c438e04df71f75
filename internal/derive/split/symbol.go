package split

import (
	"regexp"
	"slices"
	"strings"
)

var (
	localLinkages = []string{"private", "internal"}
	// absentLinkages are those of a symbol that another object defines.
	absentLinkages = []string{"external", "extern_weak", "available_externally"}
	linkages       = slices.Concat(localLinkages, absentLinkages, strings.Fields("linkonce linkonce_odr weak weak_odr common appending"))
)

// cutLinkage parts a symbol's definition around its linkage, which may be empty.
func (e *entity) cutLinkage() (before, linkage, after string) {
	before = e.token + " = "
	if e.text[0] != '@' {
		before = "define "
	}
	after = e.text[len(before):]
	if word, rest, _ := strings.Cut(after, " "); slices.Contains(linkages, word) {
		return before, word, rest
	}
	return before, "", after
}

// cutSort parts what follows a variable's linkage around the word that tells its sort.
func cutSort(text string) (qualifiers, word, rest string) {
	for rest = text; rest != "" && !slices.Contains([]string{"global", "constant", "alias", "ifunc"}, word); {
		qualifiers = text[:len(text)-len(rest)]
		word, rest, _ = strings.Cut(rest, " ")
	}
	return qualifiers, word, rest
}

// readSymbol fills in what the start of a function's definition, or of any variable, tells.
func (e *entity) readSymbol() {
	_, linkage, rest := e.cutLinkage()
	e.defined, e.local = !slices.Contains(absentLinkages, linkage), slices.Contains(localLinkages, linkage)
	if e.text[0] != '@' {
		e.sort = function
	} else if _, word, _ := cutSort(rest); word == "alias" || word == "ifunc" {
		e.sort = alias
	}
}

// definition is the symbol's text in its own piece.
func (e *entity) definition() string {
	if e.public == "" {
		return e.text
	}
	before, _, after := e.cutLinkage()
	return before + "hidden " + after
}

var attributeGroup = regexp.MustCompile(`^( (local_)?unnamed_addr)?( #\d+)?`)

// declaration is the symbol's text in the other pieces. A hidden one is listed in the object even if
// its last use is deleted, and then has no type, which GNU ld takes for a clash with a thread-local one.
func (e *entity) declaration() string {
	return strings.Replace(e.plainDeclaration(), " = external hidden thread_local", " = external dso_local thread_local", 1)
}

func (e *entity) plainDeclaration() string {
	if strings.HasPrefix(e.text, "declare ") {
		return e.text
	}
	before, linkage, rest := e.cutLinkage()
	if linkage == "external" || linkage == "extern_weak" {
		return e.text
	}
	visibility := ""
	if e.local {
		visibility = "hidden "
	}
	if e.sort == function {
		end := strings.Index(rest, e.token+"(") + len(e.token)
		end += item(rest[end:])
		return "declare " + visibility + rest[:end] + attributeGroup.FindString(rest[end:]) + "\n"
	}
	qualifiers, word, rest := cutSort(rest)
	before += "external " + visibility + qualifiers
	if e.sort == alias {
		return before + "global i8\n"
	}
	before += word + " " + rest[:item(rest)]
	if alignment := e.property("align"); alignment != "" {
		before += ", align " + alignment
	}
	return before + "\n"
}

// property is the word that follows a name at the end of a variable's definition.
func (e *entity) property(name string) string {
	_, rest, _ := strings.Cut(e.text[strings.LastIndexByte(e.text, '"')+1:], ", "+name+" ")
	return rest[:item(rest)]
}
