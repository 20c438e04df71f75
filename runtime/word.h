// All that the runtime assumes of the processor and its address space, for x86-64 and then
// for i386. internal/program/word.go has the same for the passes. C++ includes this too.
#ifndef LURCHER_WORD_H
#define LURCHER_WORD_H

#include <stdint.h>
#include <sys/syscall.h>

enum { WORD_BITS = 8 * sizeof(void *) };

#define SPELL(value) #value
#define SPELL_VALUE(macro) SPELL(macro)

// clang-format off
#ifdef __x86_64__

typedef __int128 int128;
typedef unsigned __int128 uint128;
// Returned in two registers, as LLVM returns a pair of pointers.
typedef uint128 double_word;

// A mangled C++ name with size_t's letter in it.
#define WITH_SIZE_TYPE(before, after) before##m##after
// The convention of a rare call, around which the caller keeps its registers.
#define RARE_CALL __attribute__((preserve_most))

// The registers of a signal's context.
#define REG_IP REG_RIP
#define REG_SP REG_RSP
#define REG_RESULT REG_RAX
#define SYSTEM_CALL_ARGUMENTS(r)                                                                   \
  r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]
#define ENCODED_REGISTERS                                                                          \
  REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,                          \
  REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15
// Those that a call preserves, by DWARF's numbers.
#define PRESERVED_REGISTERS 3, 6, 12, 13, 14, 15

// These two are for assembly with operands.
#define STACK_POINTER "%%rsp"
#define THREAD_POINTER "%%fs:0"
// Loads the address of a function itself, never that of a stub.
#define LOAD_ADDRESS_CODE(symbol) "mov " #symbol "@GOTPCREL(%%rip), %0"

// The part of glibc's descriptor of a thread that may point to blocks.
enum { THREAD_DESCRIPTOR_SIZE = 2048 };

// The state of a va_list.
struct variadic_state {
  unsigned offsets[2];
  char *on_stack, *saved_registers;
};
enum { SAVED_REGISTERS_SIZE = 176 };

// Returns the result, or minus the error number.
static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

// The runtime gives these the C library's struct stat64.
#define SYS_stat64 __NR_stat
#define SYS_lstat64 __NR_lstat
#define SYS_fstat64 __NR_fstat
#define SYS_fstatat64 __NR_newfstatat

#define SYSTEM_CALL_ARCHITECTURE AUDIT_ARCH_X86_64
// What fuzz/filter.c lets pass, beside the calls that both processors have.
#define OWN_HARMLESS_CALLS __NR_getrlimit

// The call of both processors that has the same effect as this one.
static inline long common_call(long number, long first_argument) {
  (void)first_argument;
  return number;
}

// The body of __lurcher_untrapped(number, arguments).
#define UNTRAPPED_CODE                                                                             \
  "mov %rdi, %rax\n"                                                                               \
  "mov (%rsi), %rdi; mov 16(%rsi), %rdx; mov 24(%rsi), %r10; mov 32(%rsi), %r8\n"                  \
  "mov 40(%rsi), %r9; mov 8(%rsi), %rsi\n"                                                         \
  "syscall\n"                                                                                      \
  "__lurcher_untrapped_end: ret"

// The body of call_on_stack(a, b, c, function, top).
#define CALL_ON_STACK_CODE                                                                         \
  "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"                                     \
  "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"                                                   \
  "mov %r8, %rsp; call *%rcx\n"                                                                    \
  "leave; .cfi_def_cfa %rsp, 8\n"                                                                  \
  "ret"

// The fuzz program's entry point. A static C library calls the program's own malloc, or
// its own string functions, before any constructor.
#define ENTRY_CODE                                                                                 \
  "push %rdx; push %rdx\n"                                                                         \
  "call __lurcher_map_shadow\n"                                                                    \
  "pop %rdx; pop %rdx\n"                                                                           \
  "jmp _start"

// A test that has met poison calls this with the address in r11. The call is followed by
// a jump back of five bytes, and the size. Most such accesses end before the poison in
// their granule does. The others, and all of a measured run, go to __lurcher_test_access,
// with all registers kept.
#define EACH_VECTOR(code) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" code "\n.endr\n"
#define POISON_CODE                                                                                \
  "push %rax; push %rcx\n"                                                                         \
  "cmpb $0, __lurcher_is_measuring(%rip); jne 1f\n"                                                \
  "mov 16(%rsp), %rax\n"                                                                           \
  "mov %r11d, %ecx; and $7, %ecx; add 5(%rax), %cl\n"                                              \
  "mov %r11, %rax; shr $3, %rax\n"                                                                 \
  "cmp " SPELL_VALUE(SHADOW_OFFSET) "(%rax), %cl\n"                                                \
  "jg 1f\n"                                                                                        \
  "pop %rcx; pop %rax; ret\n"                                                                      \
  "1: push %rdx; push %rsi; push %rdi; push %r8; push %r9; push %r10; push %rbx\n"                 \
  "mov 72(%rsp), %rax\n"                                                                           \
  "mov %r11, %rdi; movzbl 5(%rax), %esi\n"                                                         \
  "movslq 1(%rax), %rdx; lea 5(%rax,%rdx), %rdx; mov %rbp, %rcx\n"                                 \
  "mov %rsp, %rbx; and $-16, %rsp; sub $256, %rsp\n"                                               \
  EACH_VECTOR("movaps %xmm\\n, 16*\\n(%rsp)")                                                      \
  "call __lurcher_test_access\n"                                                                   \
  EACH_VECTOR("movaps 16*\\n(%rsp), %xmm\\n")                                                      \
  "mov %rbx, %rsp\n"                                                                               \
  "pop %rbx; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi; pop %rdx\n"                           \
  "pop %rcx; pop %rax; ret"

// The body of __lurcher_follow(recipe, words...), a rare call. The saved registers, the return
// address and the arguments on the stack make one array of words. It is written by hand
// because clang 16 restores the register that holds the result.
#define SAVE(name) "push %" name "; .cfi_adjust_cfa_offset 8\n"
#define RESTORE(name) "pop %" name "; .cfi_adjust_cfa_offset -8\n"
#define FOLLOW_CODE                                                                                \
  SAVE("r9") SAVE("r8") SAVE("rcx") SAVE("rdx") SAVE("rsi")                                        \
  "mov %rsp, %rsi\n"                                                                               \
  SAVE("rdi") SAVE("r10")                                                                          \
  "call lurcher_follow\n"                                                                          \
  RESTORE("r10") RESTORE("rdi") RESTORE("rsi") RESTORE("rdx") RESTORE("rcx") RESTORE("r8")         \
  RESTORE("r9")                                                                                    \
  "ret\n"

// Nothing is mapped from here on.
#define ADDRESS_END ((uintptr_t)1 << 47)
// No real range is this long.
#define WILD_SIZE ((uintptr_t)1 << 34)
// Room for the files that a program writes at start-up, and for the lists of a leak check.
enum { BASELINE_SIZE = 1 << 30, MAX_PENDING = 1 << 25, MAX_ALLOCATIONS = 1 << 26 };

// The shadow lies where ASan's does, so any program that ASan can run leaves room for it.
#define SHADOW_OFFSET 0x7fff8000
#define SHADOW_END (SHADOW_OFFSET + ADDRESS_END / 8)

// The fuzz program's heap. Its areas are so far apart that no 32-bit index leads from one to
// the next. The sizes are the most that the small and the large blocks take up, each, the huge
// ones, one of those, and the records of all.
#define HEAP_START ((uintptr_t)0x600000000000)
#define HEAP_STRIDE ((uintptr_t)1 << 40)
#define AREA_SIZE ((uintptr_t)64 << 30)
#define HUGE_AREA_SIZE ((uintptr_t)8 << 40)
#define LARGEST_BLOCK ((uintptr_t)1 << 40)
#define HEAP_TABLES_SIZE ((uintptr_t)128 << 30)

// The trace program. A byte's mark is at (address & MARK_MASK) + MARK_OFFSET, and its cell
// has the index address & CELL_MASK. The trace memory may lie anywhere.
#define MARK_MASK 0xfffffffffffu
#define MARK_OFFSET 0x7fff8000u
#define CELL_MASK MARK_MASK
#define MARKS_START MARK_OFFSET
#define CELLS_START (MARKS_START + MARK_MASK + 1 + (1 << 15))
#define CELLS_END (CELLS_START + 4 * (CELL_MASK + 1) + (1 << 12))
#define TRACE_MEMORY_START 0
#define TRACE_ADDRESS_SPACE "80 TiB"

// The uninit program's tables may lie anywhere, and addresses are folded into their span.
// The length of the longest range that is followed comes after each table.
#define UNINIT_START 0
#define UNINIT_SPAN ((uintptr_t)1 << 42)
#define UNINIT_LONGEST ((uintptr_t)1 << 32)

#else // The same for i386.

typedef _BitInt(128) int128;
typedef unsigned _BitInt(128) uint128;
typedef uint64_t double_word;

#define WITH_SIZE_TYPE(before, after) before##j##after
#define RARE_CALL // LLVM has no such convention here

#define REG_IP REG_EIP
#define REG_SP REG_ESP
#define REG_RESULT REG_EAX
#define SYSTEM_CALL_ARGUMENTS(r)                                                                   \
  r[REG_EBX], r[REG_ECX], r[REG_EDX], r[REG_ESI], r[REG_EDI], r[REG_EBP]
#define ENCODED_REGISTERS REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI
#define PRESERVED_REGISTERS 3, 5, 6, 7

#define STACK_POINTER "%%esp"
#define THREAD_POINTER "%%gs:0"
#define LOAD_ADDRESS_CODE(symbol)                                                                  \
  "1: mov $1b, %0; 2: add $_GLOBAL_OFFSET_TABLE_+(2b-1b), %0; mov " #symbol "@GOT(%0), %0"

enum { THREAD_DESCRIPTOR_SIZE = 1024 };

struct variadic_state {
  union {
    char *on_stack, *saved_registers;
  };
};
enum { SAVED_REGISTERS_SIZE = 0 };

// A system call takes every register, and a signal's handler may unwind through it.
#define SAVE(name) "push %" name "; .cfi_adjust_cfa_offset 4; .cfi_rel_offset %" name ", 0\n"
#define RESTORE(name) "pop %" name "; .cfi_adjust_cfa_offset -4; .cfi_restore %" name "\n"
#define SYSTEM_CALL_CODE(find_arguments, label)                                                    \
  SAVE("ebp") SAVE("edi") SAVE("esi") SAVE("ebx")                                                  \
  "mov 20(%esp), %eax;" find_arguments " 24(%esp), %ebp\n"                                         \
  "mov (%ebp), %ebx; mov 4(%ebp), %ecx; mov 8(%ebp), %edx; mov 12(%ebp), %esi\n"                   \
  "mov 16(%ebp), %edi; mov 20(%ebp), %ebp\n"                                                       \
  "int $0x80\n"                                                                                    \
  label RESTORE("ebx") RESTORE("esi") RESTORE("edi") RESTORE("ebp")                                \
  "ret"

__attribute__((naked, unused))
static long system_call(long number, long a, long b, long c, long d, long e, long f) {
  __asm__(SYSTEM_CALL_CODE("lea", ""));
}

// The plain names are old calls, with other structures, narrower ids or arguments in memory.
#undef SYS_stat
#undef SYS_lstat
#undef SYS_fstat
#undef SYS_mmap
#undef SYS_getrlimit
#undef SYS_getresuid
#undef SYS_getresgid
#undef SYS_setuid
#undef SYS_setgid
#define SYS_mmap __NR_mmap2 // its offset counts pages
#define SYS_getrlimit __NR_ugetrlimit
#define SYS_getresuid __NR_getresuid32
#define SYS_getresgid __NR_getresgid32
#define SYS_setuid __NR_setuid32
#define SYS_setgid __NR_setgid32

#define SYSTEM_CALL_ARCHITECTURE AUDIT_ARCH_I386
#define OWN_HARMLESS_CALLS                                                                         \
  __NR__llseek, __NR_fcntl64, __NR_statfs64, __NR_fstatfs64, __NR_truncate64, __NR_ftruncate64,    \
  __NR_sendfile64, __NR_fadvise64_64, __NR_chown32, __NR_fchown32, __NR__newselect,                \
  __NR_socketcall, __NR_ugetrlimit, __NR_getuid32, __NR_geteuid32, __NR_getgid32, __NR_getegid32,  \
  __NR_getgroups32, __NR_sigreturn, __NR_clock_gettime64, __NR_clock_getres_time64,                \
  __NR_clock_nanosleep_time64, __NR_futex_time64, __NR_ppoll_time64, __NR_pselect6_time64,         \
  __NR_utimensat_time64

static inline long common_call(long number, long first_argument) {
  enum { SOCKET = 1, CONNECT = 3 };
  switch (number) {
  case __NR__llseek: return SYS_lseek;
  case __NR_fcntl64: return SYS_fcntl;
  case __NR_fadvise64_64: return SYS_fadvise64;
  case __NR__newselect: case __NR_pselect6_time64: return SYS_pselect6;
  case __NR_getuid32: return SYS_getuid;
  case __NR_geteuid32: return SYS_geteuid;
  case __NR_getgid32: return SYS_getgid;
  case __NR_getegid32: return SYS_getegid;
  case __NR_clock_gettime64: return SYS_clock_gettime;
  case __NR_clock_nanosleep_time64: return SYS_clock_nanosleep;
  case __NR_futex_time64: return SYS_futex;
  case __NR_socketcall:
    return first_argument == SOCKET ? SYS_socket : first_argument == CONNECT ? SYS_connect : number;
  default: return number;
  }
}

#define UNTRAPPED_CODE SYSTEM_CALL_CODE("mov", "__lurcher_untrapped_end:")

#define CALL_ON_STACK_CODE                                                                         \
  "push %ebp; .cfi_def_cfa_offset 8; .cfi_offset %ebp, -8\n"                                       \
  "mov %esp, %ebp; .cfi_def_cfa_register %ebp\n"                                                   \
  "mov 24(%ebp), %esp; push %eax\n"                                                                \
  "pushl 16(%ebp); pushl 12(%ebp); pushl 8(%ebp); call *20(%ebp)\n"                                \
  "leave; .cfi_def_cfa %esp, 4\n"                                                                  \
  "ret"

#define ENTRY_CODE                                                                                 \
  "push %edx; sub $12, %esp\n"                                                                     \
  "call __lurcher_map_shadow\n"                                                                    \
  "add $12, %esp; pop %edx\n"                                                                      \
  "jmp _start"

// The address is on the stack, and the return takes it off.
#define EACH_VECTOR(code) ".irp n,0,1,2,3,4,5,6,7\n" code "\n.endr\n"
#define POISON_CODE                                                                                \
  "push %eax; push %ecx\n"                                                                         \
  "cmpb $0, __lurcher_is_measuring; jne 1f\n"                                                      \
  "mov 8(%esp), %eax\n"                                                                            \
  "mov 12(%esp), %ecx; and $7, %ecx; add 5(%eax), %cl\n"                                           \
  "mov 12(%esp), %eax; shr $3, %eax\n"                                                             \
  "cmp " SPELL_VALUE(SHADOW_OFFSET) "(%eax), %cl\n"                                                \
  "jg 1f\n"                                                                                        \
  "pop %ecx; pop %eax; ret $4\n"                                                                   \
  "1: push %edx; push %ebx\n"                                                                      \
  "mov %esp, %ebx; and $-16, %esp; sub $128, %esp\n"                                               \
  EACH_VECTOR("movaps %xmm\\n, 16*\\n(%esp)")                                                      \
  "mov 16(%ebx), %eax; mov 1(%eax), %edx; lea 5(%eax,%edx), %edx; movzbl 5(%eax), %ecx\n"          \
  "push %ebp; push %edx; push %ecx; pushl 20(%ebx)\n"                                              \
  "call __lurcher_test_access; add $16, %esp\n"                                                    \
  EACH_VECTOR("movaps 16*\\n(%esp), %xmm\\n")                                                      \
  "mov %ebx, %esp\n"                                                                               \
  "pop %ebx; pop %edx; pop %ecx; pop %eax; ret $4"

// All the words are on the stack, with 64 bits each.
#define FOLLOW_CODE                                                                                \
  "lea 8(%esp), %eax\n"                                                                            \
  "push %eax; push %eax; pushl 12(%esp); .cfi_adjust_cfa_offset 12\n"                              \
  "call lurcher_follow\n"                                                                          \
  "add $12, %esp; .cfi_adjust_cfa_offset -12\n"                                                    \
  "ret\n"

// The program and its brk heap have the first 512 MiB. The kernel puts the stack and other
// mappings as high as it can.
#define ADDRESS_END 0xffffe000u
#define WILD_SIZE (1u << 30)
enum { BASELINE_SIZE = 64 << 20, MAX_PENDING = 1 << 23, MAX_ALLOCATIONS = 1 << 24 };

#define SHADOW_OFFSET 0x20000000
#define SHADOW_END 0x40000000u

#define HEAP_START 0x40100000u
#define HEAP_STRIDE (400u << 20)
#define AREA_SIZE (384u << 20)
#define HUGE_AREA_SIZE (1280u << 20)
#define LARGEST_BLOCK (1100u << 20)
#define HEAP_TABLES_SIZE (256u << 20)

// The tracer leaves the program only the ends of the address space, from 0xc8000000 round to
// 0x20000000, and these have marks of their own. Cells are shared, since few bytes need one.
#define MARK_MASK 0xffffffffu
#define MARK_OFFSET 0x58000000u
#define CELL_MASK 0x7ffffffu
#define MARKS_START 0x20000000u
#define CELLS_START 0x78008000u
#define CELLS_END 0xa3e00000u
#define TRACE_MEMORY_START CELLS_END
#define TRACE_ADDRESS_SPACE "2.6 GiB"

#define UNINIT_START 0x20000000u
#define UNINIT_SPAN (512u << 20)
#define UNINIT_LONGEST (128u << 20)

// Ends the program's data at the start of a page. A static glibc copies $GLIBC_TUNABLES to the
// rest of that page, and if it needs more calls mmap before it can, and crashes.
#define END_OF_DATA_CODE ".pushsection .lurcher_last,\"awR\",@nobits; .balign 4096; .skip 1; .popsection"

#endif
// clang-format on

#endif
