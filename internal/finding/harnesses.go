package finding

import (
	"slices"
	"sync"

	"lurcher/internal/store"
)

const harnessEntry = "LLVMFuzzerTestOneInput"

// IDs gives out the ids of a project's findings, so that a bug has the same id in every
// harness, and no two bugs have one. It is safe for concurrent use.
type IDs struct {
	mu      sync.Mutex
	sources Sources
	known   []*store.Finding
}

// NewIDs starts from the findings of a project's harnesses.
func NewIDs(project *store.Folder) (*IDs, error) {
	ids := new(IDs)
	for _, harness := range project.Harnesses {
		findings, err := harness.SoundFindings()
		if err != nil {
			return nil, err
		}
		ids.known = append(ids.known, findings...)
	}
	return ids, nil
}

// follow learns how a finding shows on today's build.
func (ids *IDs) follow(f *store.Finding) {
	if ids == nil {
		return
	}
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if !slices.ContainsFunc(ids.known, func(old *store.Finding) bool {
		return old.ID == f.ID && old.Position == f.Position && old.Group == f.Group && old.Anchor == f.Anchor
	}) {
		ids.known = append(ids.known, f)
	}
}

// assign gives a new finding an id that is not taken in its own campaign. A nil IDs knows of no other.
func (ids *IDs) assign(f *store.Finding, taken func(id string) bool) {
	if ids == nil {
		ids = new(IDs)
	}
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if i := slices.IndexFunc(ids.known, func(old *store.Finding) bool { return ids.sources.sameAcrossHarnesses(old, f) && !taken(old.ID) }); i >= 0 {
		f.ID = ids.known[i].ID
	} else {
		isOthers := func(old *store.Finding) bool { return old.ID == f.ID }
		for salt := 0; salt == 0 || taken(f.ID) || slices.ContainsFunc(ids.known, isOthers); salt++ {
			f.ID = Identify(f, salt)
		}
	}
	ids.known = append(ids.known, new(*f))
}

// sameAcrossHarnesses is Same for two harnesses of one library. Their own code differs
// though its functions have the same names, and each may pass the library a buffer of its own.
func (s *Sources) sameAcrossHarnesses(a, b *store.Finding) bool {
	if a.Group != "" && a.Group == b.Group && shareCode(a, b) {
		return true
	}
	kind := KindOf(a.Kind)
	switch {
	case a.Kind != b.Kind && (!kind.Corrupts || !KindOf(b.Kind).Corrupts):
		return false
	case a.File != b.File || BareName(a.Function) != BareName(b.Function):
		return false
	case a.File == "": // in a system library, only the way there tells
		return shareCode(a, b)
	case kind.Exhausts:
		return true
	case a.Anchor.Text == "" || b.Anchor.Text == "":
		if a.Position != b.Position {
			return false
		}
	case a.Anchor.Text != b.Anchor.Text || a.Anchor.Repeat != b.Anchor.Repeat || !kind.Corrupts && a.Anchor.Offset != b.Anchor.Offset:
		return false
	}
	if sharesOnlyHelper(a, b) && !s.isHarnessObject(a) || a.Kind != b.Kind && (a.Symptom == NullDereference || b.Symptom == NullDereference) {
		return false
	}
	if a.Group == "" || b.Group == "" {
		return true
	}
	// Whoever passes a buffer, the function that misuses it has one bug.
	if IsFreed(a) || IsFreed(b) || !s.isHarnessObject(a) && !s.isHarnessObject(b) {
		return false
	}
	return s.groupOfAnyBuffer(a) == s.groupOfAnyBuffer(b)
}

// shareCode reports whether two failures are in one file, or pass through one function besides the entry.
func shareCode(a, b *store.Finding) bool {
	return a.File != "" && a.File == b.File || slices.ContainsFunc(UserFrames(a.Stack), func(x store.Frame) bool {
		return x.File != "" && !isEntry(x.Function) && slices.ContainsFunc(b.Stack, func(y store.Frame) bool { return x.File == y.File && x.Function == y.Function })
	})
}

// harnessFile is the source of the entry that a finding's stack starts in, or empty.
func harnessFile(f *store.Finding) string {
	if i := slices.IndexFunc(f.Stack, func(frame store.Frame) bool { return frame.Function == harnessEntry }); i >= 0 {
		return f.Stack[i].File
	}
	return ""
}

// isHarnessObject reports whether the misused memory is the input, or may be a buffer that the harness made.
func (s *Sources) isHarnessObject(f *store.Finding) bool {
	if f.Object == nil {
		return false
	}
	frames := UserFrames(f.Object.Allocated)
	for len(frames) > 1 && s.wraps(frames[0]) {
		frames = frames[1:]
	}
	return len(frames) == 0 || frames[0].Function == harnessEntry || frames[0].File == harnessFile(f)
}

func (s *Sources) groupOfAnyBuffer(f *store.Finding) string {
	anonymous := *f
	anonymous.Object = &store.Object{Storage: "heap"}
	return s.Group(&anonymous)
}

// ofOtherHarnesses reports whether no harness of a project reaches both findings.
func ofOtherHarnesses(a, b *store.Finding) bool {
	return len(a.Harnesses) > 0 && len(b.Harnesses) > 0 &&
		!slices.ContainsFunc(a.Harnesses, func(name string) bool { return slices.Contains(b.Harnesses, name) })
}

// isInHarness reports whether a finding lies in the source of its harness.
func isInHarness(f *store.Finding) bool { return f.File == harnessFile(f) }
