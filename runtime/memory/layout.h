// All that the memory checks assume of the processor and its address space.
// internal/instrument/accesses.go has the other half of the inline test.
#ifndef LURCHER_LAYOUT_H
#define LURCHER_LAYOUT_H

#include <stdint.h>

// The shadow lies where ASan's does, so any program that ASan can run leaves room for it.
#define SHADOW_OFFSET 0x7fff8000
#define ADDRESS_END ((uintptr_t)1 << 47)

// The heap's areas are so far apart that no 32-bit index leads from one to the next.
#define HEAP_START ((uintptr_t)0x600000000000)
#define HEAP_STRIDE ((uintptr_t)1 << 40)
// The most that the small and the large blocks take up, each, and the huge ones.
#define AREA_SIZE ((uintptr_t)64 << 30)
#define HUGE_AREA_SIZE ((uintptr_t)8 << 40)

#define SPELL(value) #value
#define SPELL_VALUE(macro) SPELL(macro)

// The program's entry point. A static C library calls the program's own malloc, or
// its own string functions, before any constructor.
#define ENTRY_CODE                                                                                 \
  "push %rdx; push %rdx\n"                                                                         \
  "call __lurcher_map_shadow\n"                                                                    \
  "pop %rdx; pop %rdx\n"                                                                           \
  "jmp _start"

// A test that has met poison calls this with the address in r11. The call is followed by
// a jump back of five bytes, and the size. Most such accesses end before the poison in
// their granule does. The others go to __lurcher_test_access, with all registers kept.
#define EACH_VECTOR(code) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" code "\n.endr\n"
// clang-format off
#define POISON_CODE                                                                                \
  "push %rax; push %rcx\n"                                                                         \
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
// clang-format on

// The state of a va_list.
struct variadic_state {
  unsigned offsets[2];
  char *on_stack, *saved_registers;
};
enum { SAVED_REGISTERS_SIZE = 176 };

#endif
