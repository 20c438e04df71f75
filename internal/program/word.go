package program

import (
	"debug/elf"

	"golang.org/x/sys/unix"
)

// Word is all that depends on a program's word size. runtime/word.h has the same for the runtime.
type Word struct {
	Bits int
	// Machine marks its ELF files, and Triple and Processor choose its code generator.
	Machine           elf.Machine
	Triple, Processor string
	// Flag makes clang build for it, and RuntimeFlags compile the runtime.
	Flag         string
	RuntimeFlags []string
	// Features are what derived programs use of the processor, whatever the user's flags.
	Features string
	// Folders hold the system's libraries.
	Folders []string

	// LoadAddress is C's assembly that gives the address of the symbol %[1]s.
	LoadAddress string
	// HasRareCalls is set if a call can leave the caller nearly all its registers.
	HasRareCalls bool
	// IntegerRegisters and FloatRegisters count those that pass arguments.
	IntegerRegisters, FloatRegisters int
	// ListSize is the size of a va_list.
	ListSize int
	// SystemCalls names the calls that most often keep a run from being rewound.
	SystemCalls map[int]string
	FileCalls   FileCalls

	// AddressEnd is where nothing is mapped any more. Nor is anything in the Hole.
	AddressEnd, HoleStart, HoleSize uint64
	// ShadowOffset places the memory checks' shadow. MarkMask and MarkOffset place the tracer's marks.
	ShadowOffset, MarkMask, MarkOffset uint64
	// LargestStack is the highest limit on the stack that leaves these their room, or 0.
	LargestStack uint64

	// TestCode tests the shadow of the operand %[1]s, at the offset %[2]d, for %[3]d bytes and with the
	// comparison's suffix %[4]s. As assembly it needs no block of its own and no saved registers, so the
	// code around it is generated as if it were not there. Its scratch register is its result, or else
	// among TestClobbers.
	TestCode, TestClobbers string
	TestHasResult          bool
	// MoveCode encodes the registers of two operands in three bytes.
	MoveCode string
}

// FileCalls numbers the system calls that change a file without writing to it.
type FileCalls struct {
	// Architecture is how a seccomp filter tells whose numbers a call has.
	Architecture uint32
	// Attributes change the mode, the owner, the times or extended attributes. SetTimes is utimensat.
	Attributes, Truncate []uint32
	SetTimes             uint32
}

// Word64 is x86-64.
var Word64 = &Word{
	Bits: 64, Machine: elf.EM_X86_64, Triple: "x86_64-pc-linux-gnu", Processor: "x86-64", Flag: "-m64",
	Folders: []string{"/usr/lib/x86_64-linux-gnu", "/lib/x86_64-linux-gnu", "/usr/lib64", "/lib64"},

	LoadAddress:  "movq %[1]s@GOTPCREL(%%%%rip), %%0",
	HasRareCalls: true, IntegerRegisters: 6, FloatRegisters: 8, ListSize: 24,
	SystemCalls: map[int]string{
		9: "mmap", 10: "mprotect", 11: "munmap", 12: "brk", 14: "rt_sigprocmask", 25: "mremap", 28: "madvise", 56: "clone",
		57: "fork", 58: "vfork", 59: "execve", 80: "chdir", 81: "fchdir", 317: "seccomp", 435: "clone3",
	},
	FileCalls: FileCalls{
		Architecture: unix.AUDIT_ARCH_X86_64, SetTimes: unix.SYS_UTIMENSAT, Truncate: []uint32{unix.SYS_TRUNCATE},
		Attributes: []uint32{
			unix.SYS_CHMOD, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2,
			unix.SYS_CHOWN, unix.SYS_FCHOWN, unix.SYS_LCHOWN, unix.SYS_FCHOWNAT,
			unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT, unix.SYS_UTIMENSAT,
			unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
		},
	},

	AddressEnd: 1 << 47, ShadowOffset: 0x7fff8000, MarkMask: 1<<44 - 1, MarkOffset: 0x7fff8000,

	TestCode: `leaq %[1]s,%%r11
shrq $$3,%%r11
cmp%[4]s $$0,%[2]d(%%r11)
jne 2f
1:
.pushsection .text.lurcher_poison,"ax?",@progbits
2: leaq %[1]s,%%r11
call __lurcher_met_poison
.byte 0xe9
.long 1b-.-4
.byte %[3]d
.popsection`,
	TestClobbers: ",~{r11},~{flags}",
	MoveCode:     "movq ${%d:q},${%d:q}\n",
}

// Word32 is i386. Its derived programs compute with SSE2: the x87 rounds a value whenever it
// leaves a register, so that no two of them, nor the solver, would agree on it.
var Word32 = &Word{
	Bits: 32, Machine: elf.EM_386, Triple: "i386-pc-linux-gnu", Processor: "pentium4", Flag: "-m32",
	RuntimeFlags: []string{"-msse2", "-mfpmath=sse"}, Features: "+sse,+sse2",
	Folders: []string{"/usr/lib/i386-linux-gnu", "/lib/i386-linux-gnu", "/usr/lib32", "/lib32"},

	LoadAddress: "call 1f; 1: pop %%0; 2: add $_GLOBAL_OFFSET_TABLE_+(2b-1b), %%0; mov %[1]s@GOT(%%0), %%0",
	ListSize:    4,
	SystemCalls: map[int]string{
		2: "fork", 11: "execve", 12: "chdir", 45: "brk", 91: "munmap", 120: "clone", 125: "mprotect", 133: "fchdir", 163: "mremap",
		175: "rt_sigprocmask", 190: "vfork", 192: "mmap", 219: "madvise", 354: "seccomp", 435: "clone3",
	},
	FileCalls: FileCalls{
		Architecture: unix.AUDIT_ARCH_I386, SetTimes: 320, Truncate: []uint32{92, 193},
		Attributes: []uint32{
			15, 94, 306, 452, // chmod
			182, 95, 16, 212, 207, 198, 298, // chown
			30, 271, 299, 320, 412, // utime
			226, 227, 228, 463, // setxattr
			235, 236, 237, 466, // removexattr
		},
	},

	AddressEnd: 0xffffe000, HoleStart: 0x20000000, HoleSize: 0x20000000,
	ShadowOffset: 0x20000000, MarkMask: 1<<32 - 1, MarkOffset: 0x58000000, LargestStack: 128 << 20,

	TestCode: `leal %[1]s,$0
shrl $$3,$0
cmp%[4]s $$0,%[2]d($0)
jne 2f
1:
.pushsection .text.lurcher_poison,"ax?",@progbits
2: leal %[1]s,$0
pushl $0
call __lurcher_met_poison
.byte 0xe9
.long 1b-.-4
.byte %[3]d
.popsection`,
	TestClobbers: ",~{flags}", TestHasResult: true,
	MoveCode: ".byte 0x40\nmovl ${%d:k},${%d:k}\n",
}

// Words lists those that are supported.
var Words = []*Word{Word64, Word32}

// WordOf returns the word of so many bits. Zero stands for 64, as in an old manifest.
func WordOf(bits int) *Word {
	if bits == Word32.Bits {
		return Word32
	}
	return Word64
}

// Bytes is the size of a pointer.
func (w *Word) Bytes() int { return w.Bits / 8 }

// Word describes the program's word size.
func (m *Manifest) Word() *Word { return WordOf(m.WordSize) }
