// The tests behind the vptr and function checks, by the Itanium C++ ABI. Each gives
// zero unless the type is surely wrong: code without bitcode may carry no types.
#include "server/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

extern const char __executable_start[], etext[], _end[];

struct type_info {
  const struct type_info *const *vtable;
  const char *name;
  union {
    const struct type_info *only_base;
    struct {
      uint32_t flags, base_count;
    };
  };
  struct {
    const struct type_info *type;
    long offset_and_flags;
  } bases[];
};

enum {
  NULL_PAGE = 4096,
  BASE_IS_VIRTUAL = 1,
  BASE_OFFSET_SHIFT = 8,
  // No object is taken to be larger.
  FURTHEST_TOP = 1 << 20,
  // What the test of a class gives for an object that has no table of virtual functions.
  NO_CLASS = 1,
};

static bool lies_before(const void *address, size_t size, const char *end) {
  return (uintptr_t)address - (uintptr_t)__executable_start <=
         (uintptr_t)end - (uintptr_t)__executable_start - size;
}

// A futex call tries the access in the kernel, and changes nothing.
static bool is_readable(const void *address, size_t words) {
  if ((uintptr_t)address % sizeof(void *))
    return false;
  if (lies_before(address, words * sizeof(void *), _end))
    return true;
  for (const void *const *word = address; words > 0; words--, word++)
    if (SYS(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) == -EFAULT)
      return false;
  return true;
}

// Not strcmp, which the program may define and the sanitizers watch.
__attribute__((no_builtin)) static bool same_text(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a == *b;
}

// Each library may have its own copy of a type.
static bool same_type(const struct type_info *a, const struct type_info *b) {
  return a == b || same_text(a->name, b->name);
}

static bool is_sort(const struct type_info *type, const char *sort) {
  return same_text(type->vtable[-1]->name, sort);
}

static bool is_type_info(const struct type_info *type) {
  return is_readable(type, 2) && is_readable(type->vtable - 1, 1) &&
         is_readable(type->vtable[-1], 2) &&
         is_readable((const void *)((uintptr_t)type->name & -sizeof(void *)), 1);
}

// Whether an object of a type may have a part of the wanted type at an offset.
static bool may_hold(const struct type_info *type, const struct type_info *wanted, long offset) {
  if (!type)
    return true;
  if (same_type(type, wanted))
    return offset == 0;
  if (is_sort(type, "N10__cxxabiv120__si_class_type_infoE"))
    return may_hold(type->only_base, wanted, offset);
  if (!is_sort(type, "N10__cxxabiv121__vmi_class_type_infoE"))
    return !is_sort(type, "N10__cxxabiv117__class_type_infoE");
  for (uint32_t i = 0; i < type->base_count; i++) {
    long place = type->bases[i].offset_and_flags;
    // Where a virtual base lies depends on the whole object, which may be half built.
    if (place & BASE_IS_VIRTUAL ||
        may_hold(type->bases[i].type, wanted, offset - (place >> BASE_OFFSET_SHIFT)))
      return true;
  }
  return false;
}

typedef uint64_t atomic_pair __attribute__((aligned(8)));

static __attribute__((noinline)) uintptr_t examine_class(const long *vtable,
                                                         const struct type_info *wanted,
                                                         atomic_pair *slot, uint64_t pair) {
  if (!is_readable(vtable - 2, 2) || vtable[-2] > FURTHEST_TOP || vtable[-2] < -FURTHEST_TOP)
    return NO_CLASS;
  const struct type_info *type = (const struct type_info *)vtable[-1];
  if (type && !is_type_info(type))
    return NO_CLASS;
  if (!may_hold(type, wanted, -vtable[-2]))
    return (uintptr_t)type;
  __atomic_store_n(slot, pair, __ATOMIC_RELAXED);
  return 0;
}

// A wrong class is told by the address of its type information.
uint64_t __lurcher_wrong_class(const long *const *object, const struct type_info *wanted) {
  enum { SLOT_BITS = 9 };
  static atomic_pair passed[1 << SLOT_BITS];
  if ((uintptr_t)object < NULL_PAGE || !wanted)
    return 0;
  uint64_t pair = ((uintptr_t)*object ^ (uint64_t)(uintptr_t)wanted << 32) * 0x9e3779b97f4a7c15;
  atomic_pair *slot = &passed[pair >> (64 - SLOT_BITS)];
  if (__builtin_expect(__atomic_load_n(slot, __ATOMIC_RELAXED) == pair, 1))
    return 0;
  return examine_class(*object, wanted, slot, pair);
}

typedef uint32_t unaligned_word __attribute__((aligned(1)));

// Only the program's own code is read: there may be nothing before code that it has generated.
uint64_t __lurcher_wrong_function(const unaligned_word *function, uint32_t wanted) {
  const uint32_t signature = 0xc105cafe;
  return lies_before(function - 2, 2 * sizeof *function, etext) && function[-1] != wanted &&
         function[-2] == signature;
}

// Clang 16 starts a function with a jump over the offset of a pointer to its type.
uint64_t __lurcher_wrong_prologue(const unaligned_word *function, const struct type_info *wanted) {
  const uint32_t jump = 0x327606eb;
  if (!lies_before(function, 2 * sizeof *function, etext) || function[0] != jump)
    return 0;
  const char *pointer = (const char *)function + (int32_t)function[1];
  return !same_type(*(const struct type_info *const *)pointer, wanted);
}

#pragma GCC visibility pop
