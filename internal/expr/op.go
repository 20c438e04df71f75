// Package expr holds the expressions that a concolic run computes from its input: a hash-consed
// graph of bit-vector nodes, the one operator table, a simplifier and the reference evaluator.
//
// Every operator is total and follows SMT-LIB where SMT-LIB defines it, so the evaluator, the
// compiled code and Z3 agree on all inputs. A condition is a node of width 1. A float is its
// IEEE 754 bit pattern, 32 or 64 bits wide, or x87's of 80.
package expr

// Op is the operator of a node.
type Op uint8

// The operators. A, B, C and Value are the fields of Node.
const (
	Invalid Op = iota

	Const  // Value, and High above 64 bits
	Input  // the 1 to 8 bytes at offset Value, little-endian; a byte past the end reads as 0
	Length // the size of the input, 64 bits

	Not
	Popcount
	Clz // the width, for 0
	Ctz // the width, for 0

	Add
	Sub
	Mul
	UDiv // x/0 is all ones
	SDiv // x/0 is 1 for negative x, else -1; the least value over -1 wraps
	URem // x%0 is x
	SRem // x%0 is x; the sign is the dividend's
	And
	Or
	Xor
	Shl  // 0 from an amount of the width upwards
	LShr // 0 from an amount of the width upwards
	AShr // all sign bits from an amount of the width upwards

	Eq
	Ne
	Ult
	Ule
	Slt
	Sle

	UAddOverflow
	SAddOverflow
	SSubOverflow
	UMulOverflow
	SMulOverflow

	Ite     // B if A, else C
	Extract // Width bits of A, from bit Value upwards
	Concat  // A above B
	ZExt
	SExt
	Lookup // entry A of table Value; 0 past its end

	// Float arithmetic rounds to nearest even, and every NaN it yields is DefaultNaN.
	FAdd
	FSub
	FMul
	FDiv
	FSqrt
	FRound   // to an integral float, in the Rounding given by Value
	FConvert // between widths
	FToInt   // truncates to 32 or 64 signed bits; the least value if that is out of range, as on x86
	IntToF   // from 64 signed bits
	FEq      // the float comparisons are false if either side is NaN
	FLt
	FLe

	// Compare accepts the remaining operators and rewrites them, so no node holds one.
	Ugt
	Uge
	Sgt
	Sge
	USubOverflow

	// OpCount is one more than the greatest operator.
	OpCount
)

// Rounding is the direction of FRound. The values are those of the x86 ROUNDSS instruction.
type Rounding uint8

// The directions of FRound.
const (
	NearestEven Rounding = iota
	Down
	Up
	TowardZero
)

type trait uint8

const (
	commutative trait = 1 << iota
	predicate
	floating
)

var operators = [OpCount]struct {
	name   string
	arity  uint8
	traits trait
}{
	Invalid:      {"invalid", 0, 0},
	Const:        {"const", 0, 0},
	Input:        {"input", 0, 0},
	Length:       {"length", 0, 0},
	Not:          {"~", 1, 0},
	Popcount:     {"popcount", 1, 0},
	Clz:          {"clz", 1, 0},
	Ctz:          {"ctz", 1, 0},
	Add:          {"+", 2, commutative},
	Sub:          {"-", 2, 0},
	Mul:          {"*", 2, commutative},
	UDiv:         {"/u", 2, 0},
	SDiv:         {"/s", 2, 0},
	URem:         {"%u", 2, 0},
	SRem:         {"%s", 2, 0},
	And:          {"&", 2, commutative},
	Or:           {"|", 2, commutative},
	Xor:          {"^", 2, commutative},
	Shl:          {"<<", 2, 0},
	LShr:         {">>u", 2, 0},
	AShr:         {">>s", 2, 0},
	Eq:           {"==", 2, commutative | predicate},
	Ne:           {"!=", 2, commutative | predicate},
	Ult:          {"<u", 2, predicate},
	Ule:          {"<=u", 2, predicate},
	Slt:          {"<s", 2, predicate},
	Sle:          {"<=s", 2, predicate},
	UAddOverflow: {"uadd_overflows", 2, commutative | predicate},
	SAddOverflow: {"sadd_overflows", 2, commutative | predicate},
	SSubOverflow: {"ssub_overflows", 2, predicate},
	UMulOverflow: {"umul_overflows", 2, commutative | predicate},
	SMulOverflow: {"smul_overflows", 2, commutative | predicate},
	Ite:          {"ite", 3, 0},
	Extract:      {"extract", 1, 0},
	Concat:       {"concat", 2, 0},
	ZExt:         {"zext", 1, 0},
	SExt:         {"sext", 1, 0},
	Lookup:       {"table", 1, 0},
	FAdd:         {"+f", 2, commutative | floating},
	FSub:         {"-f", 2, floating},
	FMul:         {"*f", 2, commutative | floating},
	FDiv:         {"/f", 2, floating},
	FSqrt:        {"sqrt", 1, floating},
	FRound:       {"round", 1, floating},
	FConvert:     {"float", 1, floating},
	FToInt:       {"float_to_int", 1, floating},
	IntToF:       {"int_to_float", 1, floating},
	FEq:          {"==f", 2, commutative | predicate | floating},
	FLt:          {"<f", 2, predicate | floating},
	FLe:          {"<=f", 2, predicate | floating},
	Ugt:          {">u", 2, predicate},
	Uge:          {">=u", 2, predicate},
	Sgt:          {">s", 2, predicate},
	Sge:          {">=s", 2, predicate},
	USubOverflow: {"usub_overflows", 2, predicate},
}

func (op Op) String() string { return operators[op].name }

// Arity is the number of operands.
func (op Op) Arity() int { return int(operators[op].arity) }

// Commutative reports whether the two operands may be swapped.
func (op Op) Commutative() bool { return operators[op].traits&commutative != 0 }

// IsPredicate reports whether op yields a condition from two operands of equal width.
func (op Op) IsPredicate() bool { return operators[op].traits&predicate != 0 }

// IsFloat reports whether op reads or yields a float.
func (op Op) IsFloat() bool { return operators[op].traits&floating != 0 }

// IsComparison reports whether op is one of the six integer comparisons that nodes hold.
func (op Op) IsComparison() bool { return op >= Eq && op <= Sle }

// IsOverflow reports whether op is one of the overflow predicates that nodes hold.
func (op Op) IsOverflow() bool { return op >= UAddOverflow && op <= SMulOverflow }
