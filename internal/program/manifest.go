// Package program describes a derived program: the ids of its edges, branches
// and checks, their positions, and the graph that joins them. The fuzz, trace
// and sanitize programs of one build share these ids.
package program

// Ids are dense indexes into the Manifest's slices, starting at zero.
type (
	// FuncID indexes Manifest.Funcs.
	FuncID uint32
	// BlockID indexes Manifest.Blocks.
	BlockID uint32
	// EdgeID indexes Manifest.Edges and the fuzz program's counters.
	EdgeID uint32
	// BranchID indexes Manifest.Branches.
	BranchID uint32
	// CheckID indexes Manifest.Checks.
	CheckID uint32
	// SiteID indexes Manifest.Sites.
	SiteID uint32
)

// NoEdge is never a real edge: AFL++ reserves the first counter.
const NoEdge EdgeID = 0

// Manifest is all that is known about a program without running it.
type Manifest struct {
	// BuildID depends on the sources, flags and clang, not on any folder's name.
	BuildID string
	// Name is the base name of the user's program.
	Name string
	// WordSize is 32 or 64.
	WordSize int
	// Harness is set when the input goes to LLVMFuzzerTestOneInput.
	Harness bool
	// CustomMutator is set when the program defines LLVMFuzzerCustomMutator.
	CustomMutator bool
	// CustomCrossOver is set when it defines LLVMFuzzerCustomCrossOver.
	CustomCrossOver bool
	// Symbolizer is the llvm-symbolizer that belongs to the program's clang.
	Symbolizer string
	// Runtime is the RuntimeID of the lurcher that first saved the manifest.
	Runtime string

	Funcs    []Func
	Blocks   []Block
	Edges    []Edge
	Branches []Branch
	Checks   []Check
	Sites    []Site
	// Files are the sources that the blocks' Lines refer to.
	Files []string
	// Outline has the functions that the program does not call too.
	Outline Outline

	// Tokens are the constant strings that the program compares memory with.
	Tokens [][]byte
	// CommandLine is what @options chooses from.
	CommandLine CommandLine
	// Uninstrumented names the libraries and objects that hold no bitcode.
	Uninstrumented []string
	// Libraries are the paths of the shared libraries that the derived programs
	// load from outside the system's folders.
	Libraries []string
	// LibrarySums has the checksum of each library that an export copied, by its path there.
	LibrarySums map[string]string
}

// Func is a function that survived optimisation.
type Func struct {
	Name  string // demangled
	Pos   Position
	Entry BlockID
}

// Block is a basic block of the optimised program.
type Block struct {
	Func FuncID
	// Edge counts the block's runs. It is NoEdge unless the block starts a
	// function, is one side of a branch, or holds a check.
	Edge    EdgeID
	Succs   []BlockID
	Callees []FuncID // with every possible target of an indirect call
	Checks  []CheckID
	// Lines are those of the block's code, and of the calls that were inlined to make it.
	Lines []Line
}

// Line is a line of the source that File indexes in Manifest.Files.
type Line struct{ File, Number uint32 }

// Edge is one coverage counter.
type Edge struct {
	Block BlockID
	// Weight is the summed Kind.Weight of the checks reachable from Block,
	// following calls downwards, and Reach is their number.
	Reach, Weight uint32
}

// BranchKind tells how a branch's sides are laid out.
type BranchKind uint8

const (
	// If has the sides false, true.
	If BranchKind = iota
	// Select is a choice of value without a jump; it has the sides false, true.
	Select
	// Switch has the default as side 0, and Cases[i] as side i+1.
	Switch
)

// Branch is a place where the program takes one of several sides.
type Branch struct {
	Kind  BranchKind
	Block BlockID
	Pos   Position
	// Sides holds each side's edge. Cases with one destination share an edge.
	Sides []EdgeID
	Cases []uint64
}

// Site is an instruction that the tracer reports on and that is neither a
// branch nor a check: a memory access, a call, or a loss of symbolic data.
type Site struct {
	Block BlockID
	Pos   Position
}
