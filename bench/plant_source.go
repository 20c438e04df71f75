package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// The kinds of planted bug.
const (
	magicBug      = "magic value"
	arithmeticBug = "arithmetic condition"
	overflowBug   = "overflow with no branch"
)

var bugKinds = []string{magicBug, arithmeticBug, overflowBug}

// bugPlan is a bug's code and where it goes.
type bugPlan struct {
	function int
	// values are what the witness makes each read give.
	values map[int]uint32
	// guard may be empty. Its arithmetic is in 64 bits and cannot wrap.
	guard string
	// fault is the statement that fails a check, on a line of its own.
	fault string
}

// planBug invents a bug on one of the flows, and an input that should trigger it.
func planBug(random *rand.Rand, kind string, flows [][]flow) (bugPlan, []byte) {
	group := flows[random.IntN(len(flows))]
	first := group[random.IntN(len(group))]
	plan := bugPlan{function: first.function, values: map[int]uint32{}}
	witness := slices.Clone(*first.seed)
	use := func(f flow) (name string, value uint32) {
		value = random.Uint32() | 1<<24 // Never a small number that a seed could hold.
		plan.values[f.read] = value
		binary.LittleEndian.PutUint32(witness[f.offset:], value)
		return fmt.Sprintf("kept[%d]", f.read), value
	}
	x, value := use(first)
	plan.fault = fmt.Sprintf("kept_sink = kept_table[%s];", x)
	switch kind {
	case magicBug:
		plan.guard = fmt.Sprintf("%s == %#xu", x, value)
	case arithmeticBug:
		partners := slices.DeleteFunc(slices.Concat(flows...), func(f flow) bool {
			return f.seed != first.seed || f.function != first.function || f.read == first.read || f.offset == first.offset
		})
		if len(partners) > 0 && random.IntN(4) == 0 {
			y, other := use(partners[random.IntN(len(partners))])
			a, b := 3+random.Uint64N(60), 3+random.Uint64N(60)
			plan.guard = fmt.Sprintf("%s * %dull + %s * %dull == %dull", x, a, y, b, uint64(value)*a+uint64(other)*b)
		} else {
			plan.guard = arithmeticGuard(random, x, value)
		}
	case overflowBug:
		plan.fault = overflowStatement(random, x, value)
	}
	return plan, witness
}

// arithmeticGuard holds for value and few others, and is not one that a
// compiler folds into a comparison with a constant.
func arithmeticGuard(random *rand.Rand, x string, value uint32) string {
	v := uint64(value)
	a, b := 20000+random.Uint64N(40000), 20000+random.Uint64N(40000)
	switch random.IntN(4) {
	case 0:
		return fmt.Sprintf("(%s >> 16) * %dull + (%[1]s & 0xffff) * %[3]dull == %dull", x, a, b, v>>16*a+v&0xffff*b)
	case 1:
		shift := 3 + random.IntN(20)
		return fmt.Sprintf("(%s ^ %[1]s >> %d) + %dull == %dull", x, shift, a, (v^v>>shift)+a)
	case 2:
		return fmt.Sprintf("%s %% %d == %d && %[1]s / %[4]d == %d", x, a, v%a, b, v/b)
	default:
		return fmt.Sprintf("(%s >> 16) * ((%[1]s & 0xffff) + %dull) == %dull", x, a, v>>16*(v&0xffff+a))
	}
}

// overflowStatement overflows for value and at most a few hundred others, none
// of which is a boundary value that a mutator would try.
func overflowStatement(random *rand.Rand, x string, value uint32) string {
	margin := 1 + random.IntN(64)
	becomes := func(wanted uint32) string { return fmt.Sprintf("(%s ^ %#xu)", x, value^wanted) }
	switch random.IntN(4) {
	case 0:
		return fmt.Sprintf("kept_sink = %s + %du;", becomes(math.MaxUint32), margin)
	case 1:
		return fmt.Sprintf("kept_sink = (int) %s + %d;", becomes(math.MaxInt32), margin)
	case 2:
		return fmt.Sprintf("kept_sink = (int) %s - %d;", becomes(1<<31), margin)
	default:
		return fmt.Sprintf("kept_sink = (%s >> 16) * (%[1]s & 0xffff) + %du;", becomes(math.MaxUint32), 0x1ffff+margin)
	}
}

var (
	fieldRead = regexp.MustCompile(`\bBYTE_GET \(`)
	// In GNU style only a function's brace follows a parenthesis at the start of a line.
	functionEntry = regexp.MustCompile(`\)\n\{\n`)
)

// rewrite passes the chosen reads through a function keep, which prelude must
// define, and puts code at function entries.
func rewrite(source, prelude string, keeps func(read int) bool, entry func(function int) string) string {
	read, function := -1, -1
	source = fieldRead.ReplaceAllStringFunc(source, func(text string) string {
		if read++; keeps(read) {
			return fmt.Sprintf("KEEP_BYTE_GET (%d, ", read)
		}
		return text
	})
	source = functionEntry.ReplaceAllStringFunc(source, func(text string) string {
		function++
		return text + entry(function)
	})
	return prelude + "#define KEEP_BYTE_GET(read, field) keep (read, BYTE_GET (field))\n" + source
}

func probeSource(original string) string {
	const prelude = `int dprintf (int, const char *, ...);
static unsigned long keep (int read, unsigned long value)
{ dprintf (4, "read %d %u\n", read, (unsigned) value); return value; }
`
	return rewrite(original, prelude, func(int) bool { return true }, func(function int) string {
		return fmt.Sprintf("  dprintf (4, \"enter %d 0\\n\");\n", function)
	})
}

// plantInSource returns the source with its bugs, and the line of each.
func plantInSource(original string, plans []bugPlan) (string, []int) {
	prelude := fmt.Sprintf(`static unsigned kept[%d];
volatile unsigned kept_sink;
unsigned char kept_table[16];
static unsigned long keep (int read, unsigned long value) { kept[read] = value; return value; }
`, len(fieldRead.FindAllString(original, -1)))
	mark := func(i int) string { return fmt.Sprintf(" /* bug %d */\n", i) }
	keeps := func(read int) bool {
		return slices.ContainsFunc(plans, func(p bugPlan) bool { return p.values[read] != 0 })
	}
	source := rewrite(original, prelude, keeps, func(function int) (code string) {
		for i, plan := range plans {
			if plan.function != function {
				continue
			}
			if plan.guard != "" {
				code += "  if (" + plan.guard + ")\n  "
			}
			code += "  " + plan.fault + mark(i)
		}
		return code
	})
	lines := make([]int, len(plans))
	for i := range plans {
		before, _, _ := strings.Cut(source, mark(i))
		lines[i] = 1 + strings.Count(before, "\n")
	}
	return source, lines
}
