// Package wire mirrors runtime/trace_format.h, which explains each name: the
// trace memory that the trace program writes, and the recipes that it follows.
package wire

// The layout of the trace memory.
const (
	MaxEvents     = 1 << 22
	MaxNodes      = 1 << 24
	MaxTableBytes = 1 << 26
	EventsOffset  = 64
	NodesOffset   = 129 << 20
	TablesOffset  = 514 << 20
	MemorySize    = 578 << 20
)

// Op is the operator of a node, or a step of a recipe.
type Op uint8

// The operators of nodes.
const (
	OpNone Op = iota
	OpConst
	OpInput
	OpLength
	OpContext
	OpLookup
	OpIte
	OpExtract

	OpZExt
	OpSExt
	OpPopcount
	OpClz
	OpCtz
	OpBswap
	OpBitReverse
	OpFSqrt
	OpFNearest
	OpFFloor
	OpFCeil
	OpFTrunc
	OpFConvert
	OpSIToFP
	OpUIToFP
	OpFPToSI
	OpFPToUI

	OpConcat
	OpAdd
	OpSub
	OpMul
	OpUDiv
	OpSDiv
	OpURem
	OpSRem
	OpAnd
	OpOr
	OpXor
	OpShl
	OpLShr
	OpAShr
	OpFAdd
	OpFSub
	OpFMul
	OpFDiv

	OpEq
	OpNe
	OpUlt
	OpUle
	OpSlt
	OpSle
	OpUAddO
	OpSAddO
	OpSSubO
	OpUMulO
	OpSMulO
	OpFEq
	OpFLt
	OpFLe
	OpFUnordered

	OpMask       Op = 63
	OpLeftConst  Op = 64
	OpRightConst Op = 128
)

// Node is one entry of the node table.
type Node struct {
	Op          Op
	Width       uint8
	Depth       uint16
	A           uint32
	Rest, Value uint64
}

// The kinds of event.
const (
	EventNone = iota
	EventBranch
	EventCheck
	EventAccess
	EventCopy
	EventAlloc
	EventPin
	EventLoss
	EventListing
	EventRange
)

// The flags of events.
const (
	FlagWrite = 1 << iota
	FlagLookup
	FlagLeftSigned
	FlagRightSigned
	FlagTrue
)

// The reasons for a loss.
const (
	LossUninstrumented = iota
	LossAssembly
	LossUnsupported
	LossAddress
	LossSize
	LossOverwritten
	LossHot
	LossDepth
	LossFull
	LossMismatch
	LossModel
	LossReasons
)

// Event is one entry of the event table.
type Event struct {
	Kind, Flags uint8
	Unused      uint16
	ID, Context uint32
	Operands    [4]uint32
	Run         uint32
}

// The bits of Header.Full.
const (
	FullNodes = 1 << iota
	FullEvents
)

// Header starts the trace memory.
type Header struct {
	Run, MaxNodes, MaxEvents, MaxDepth          uint32
	FreeWork, AmpleWork, HotLimit               uint32
	Nodes, Events, TableBytes, Full, InputBytes uint32
}

// The limits of calls and recipes.
const (
	Slots     = 64
	Frames    = 256
	MaxSteps  = 255
	Immediate = 255
	NoWord    = 255
)

// Thread is the thread-local state that instrumented code uses directly.
type Thread struct {
	Addressee, StackFloor uint64
	Depth, Forwarded      uint32
	Slots                 [Slots]uint32
	Sites                 [Frames]uint32
}

// The steps that are not operators.
const (
	StepConst Op = 64 + iota
	StepLiteral
	StepWord
	StepLeaf
	StepLoad
	StepStore
	StepAccess
	StepRange
	StepCopy
	StepFill
	StepPin
	StepAlloc
	StepLoss
	StepLossAt
	StepBranch
	StepCheck
	StepCall
	StepReturn
	StepSlot
	StepSlotByval
	StepEnter
	StepResult
	StepByval
	StepVariadic
	StepFrame
)

// The starts of the areas that hold variadic arguments.
const (
	PlaceRegisters = 1
	PlaceStack     = 256
)

// The flags of recipes.
const (
	RecipeOwnFrame = 1 << iota
	RecipeLibrary
	RecipeSided
	RecipeUnbounded
	RecipeStoredShift = 8
)

// Step packs one step of a recipe.
func Step(op Op, width, a, b uint8, more uint32) uint64 {
	return uint64(op) | uint64(width)<<8 | uint64(a)<<16 | uint64(b)<<24 | uint64(more)<<32
}

// Recipe packs the head of a recipe.
func Recipe(site uint32, flags, steps uint16) uint64 {
	return uint64(site) | uint64(flags)<<32 | uint64(steps)<<48
}
