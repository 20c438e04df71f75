// The fuzz program's memory checks. They only suspect: a bad access is noted, the run
// goes on, and the sanitize program confirms. internal/instrument/memory.go emits the tests.
//
// Each granule of 8 bytes has a byte of shadow: 0 if all may be used, 1 to 7 if only so
// many may, and negative if none. So the distance from an address to the end of its
// object is the run of zeros in its shadow.
#ifndef LURCHER_MEMORY_H
#define LURCHER_MEMORY_H

#include "fuzz/fuzz.h"
#include "memory/allocate.h"

#include <stdarg.h>

enum { GRANULE = 8 };
#define EVERY_BYTE 0x0101010101010101ull

// The kinds of poison. internal/instrument/variables.go mirrors the two of the stack.
enum {
  POISON_HEAP = -1,       // a freed block, unused room, or a block's or global's red zone
  POISON_AROUND = -2,     // the red zone of a local variable
  POISON_ENDED = -3,      // a variable whose scope or function has ended
  POISON_BY_PROGRAM = -4, // through ASan's interface
};

// The pass redirects the program's calls of a library function to this stand-in.
#define CHECKED(name) __lurcher_checked_##name

// The functions that the pass has instrumented. Only they are sure to have a frame pointer.
__attribute__((weak)) extern const char __start_lurcher_checked[], __stop_lurcher_checked[];

#pragma GCC visibility push(hidden)

// Set in a process that uses the C library's allocator, and checks nothing.
extern bool __lurcher_is_plain;

// shadow.c
void __lurcher_map_shadow(void);
// Makes the bytes usable. They start at a granule.
void __lurcher_unpoison(uintptr_t start, size_t size);
// The number of bytes before the first that is poisoned, at most size.
size_t __lurcher_unpoisoned(uintptr_t address, size_t size);
// Whether the address is in the shadow or in the heap's reservation.
bool __lurcher_memory_owns(uintptr_t address);

// access.c. Like __lurcher_unpoisoned, but it sees through the poison that ended
// functions have left where an unchecked one now has its frame.
size_t __lurcher_room(const void *address, size_t size, struct call call);
// Suspects a use of this byte, or a call that frees it.
void __lurcher_bad_access(const void *address, struct call call);

// headroom.c. While the flag is set, it hears of inline tests and of the ranges that are checked.
extern bool __lurcher_is_measuring;
void __lurcher_measure_test(const void *address, size_t size, struct call call);
void __lurcher_measure_range(const void *address, size_t size, struct call call);

// heap.c: makes a block that the C library has allocated count as this call's.
void __lurcher_set_site(const void *pointer, struct call call);

// stack.c
bool __lurcher_is_ended_variable(uintptr_t address, struct call call);
// Forgets the frames below the caller's, which a jump or an exception has left.
void __lurcher_unwound(void);
// Gives the main thread, and threads that start later, room for their red zones.
void __lurcher_enlarge_stacks(void);
// The main thread's stack, as far as it is likely to grow.
struct range __lurcher_stack_range(void);

// pools.c. From the first call on, the second undoes what the program has poisoned or
// unpoisoned outside the heap, or returns false if that was too much.
bool __lurcher_pools_plan(void);
bool __lurcher_pools_rewind(void);

// conversions.c: checks a format for printf, and the strings that it reads.
void __lurcher_check_format(const char *format, va_list arguments, struct call call);

#pragma GCC visibility pop

static inline int8_t *shadow_of(uintptr_t address) {
  return (int8_t *)(address / GRANULE + SHADOW_OFFSET);
}

static inline uint64_t shadow_word(const int8_t *shadow) {
  uint64_t word;
  __builtin_memcpy(&word, shadow, sizeof word);
  return word;
}

// The range is of whole granules.
static inline void set_shadow(uintptr_t start, size_t size, int8_t value) {
  __builtin_memset(shadow_of(start), value, size / GRANULE);
}

static inline bool is_checked(uintptr_t pc) {
  return pc > (uintptr_t)__start_lurcher_checked && pc <= (uintptr_t)__stop_lurcher_checked;
}

static inline struct call caller_of(struct call call) { return call_of(call.frame); }

// A hash of the innermost calls. It looks through helpers such as xmalloc, and is the
// same in every process, wherever the shared libraries are.
static inline uint32_t site_of(struct call call) {
  enum { DEPTH = 3 };
  uint32_t hash = 0;
  for (int depth = 0; depth < DEPTH; depth++, call = caller_of(call)) {
    if (!is_checked(call.pc))
      return mix(hash, call.pc % LURCHER_PAGE);
    hash = mix(hash, (uint32_t)call.pc);
  }
  return hash;
}

static inline bool is_unpoisoned(const void *pointer, size_t size) {
  uintptr_t address = (uintptr_t)pointer, last = address + size - 1;
  if (size - 1 >= 7 * GRANULE)
    return __lurcher_unpoisoned(address, size) == size;
  // One word has the shadow of all the granules before the last.
  uint64_t before = (1ull << 8 * (last / GRANULE - address / GRANULE)) - 1;
  int8_t usable = *shadow_of(last);
  return !(shadow_word(shadow_of(address)) & before) &&
         (!usable || (int8_t)(last % GRANULE) < usable);
}

// Returns the number of bytes that may be used.
static inline size_t judge_range(const void *address, size_t size, struct call call) {
  if (__builtin_expect(is_unpoisoned(address, size), true))
    return size;
  size_t room = __lurcher_room(address, size, call);
  if (room < size)
    __lurcher_bad_access((const char *)address + room, call);
  return room;
}

__attribute__((always_inline)) static inline void measure_range(const void *address, size_t size,
                                                                struct call call) {
  if (__builtin_expect(__lurcher_is_measuring, false))
    __lurcher_measure_range(address, size, call);
}

__attribute__((always_inline)) static inline size_t check_range(const void *address, size_t size,
                                                                struct call call) {
  measure_range(address, size, call);
  return judge_range(address, size, call);
}

// Returns the length.
static inline size_t check_string(const char *text, struct call call) {
  size_t length = __builtin_strlen(text);
  check_range(text, length + 1, call);
  return length;
}

// The bytes that a function reads of a string, if it stops at a limit too.
static inline size_t through_end(size_t length, size_t limit) {
  return length < limit ? length + 1 : limit;
}

#endif
