package execute

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"lurcher/internal/confine"
)

// Protection is what this machine can keep targets from doing.
type Protection struct {
	Files confine.Method
	// The reasons for what is missing, or nil.
	NoOverlay, NoNetworkNamespace error
}

// protections has the answer for each working folder, whose file system may refuse an overlay.
var protections sync.Map

type protectionKey struct {
	dir        string
	namespaces uintptr
}

// FindProtection tries what the kernel offers to a target that runs in dir.
func FindProtection(dir string) Protection {
	namespaces := findIsolation()
	find, _ := protections.LoadOrStore(protectionKey{dir, namespaces.flags}, sync.OnceValue(func() Protection {
		method, err := confine.Choose(dir, attributes(namespaces.flags))
		return Protection{Files: method, NoOverlay: err, NoNetworkNamespace: namespaces.err}
	}))
	return find.(func() Protection)()
}

// FilesNote says how the protection of files falls short of an overlay, if it does.
func (p Protection) FilesNote() string {
	switch p.Files {
	case confine.Landlock:
		return fmt.Sprintf("Landlock protects your files, since %v: the program runs in a scratch copy of the working folder, "+
			"and can write only there, beside its input and in $TMPDIR; if it needs another folder, such as /tmp, use --allow-writes", p.NoOverlay)
	case confine.CopyOnly:
		return fmt.Sprintf("your files are not protected, since %v: the program runs in a scratch copy of the working folder, "+
			"but can change what it names by an absolute path, through \"..\" or through a link, and files that were too many or too large to copy", p.NoOverlay)
	default:
		return ""
	}
}

// Notes returns what a command must say once before it runs the target: what is not protected, and what is not used.
func Notes(target Target) (notes []string) {
	protection := FindProtection(target.Dir)
	if protection.NoNetworkNamespace != nil && !target.AllowNetwork {
		notes = append(notes, "the program runs with the network: "+protection.NoNetworkNamespace.Error())
	}
	if note := protection.FilesNote(); note != "" {
		notes = append(notes, note)
	}
	if unused := unusedOptions(target); len(unused) > 0 {
		notes = append(notes, "sanitizer options that are not used, so that none can hide a bug: "+strings.Join(unused, ", "))
		if slices.ContainsFunc(unused, func(label string) bool { return strings.HasPrefix(label, "detect_leaks ") }) {
			notes[len(notes)-1] += "; --checks=-leak turns the search for leaks off"
		}
	}
	return notes
}
