// What the parts of the uninit program's runtime share. LLVM's MemorySanitizer pass,
// in the form that leaves all bookkeeping to calls, follows each undefined bit.
//
// Code that the pass has not seen writes memory and leaves the shadow as it was. So fresh
// memory is filled with one byte, and a byte counts as undefined only while it holds the
// fill, or what instrumented code last stored there. A library may happen to write that very
// value, so the driver believes a use only if it recurs under other fills.
#ifndef LURCHER_UNINIT_H
#define LURCHER_UNINIT_H

#include "server/server.h"

#pragma GCC visibility push(hidden)

// How instrumented functions pass shadows and origins. The pass fixes this layout.
struct context {
  uint64_t arguments[100], result[100], variadic[100], variadic_origins[100];
  uint64_t variadic_overflow;
  uint32_t argument_origins[200]; // at the same offsets as the arguments
  uint32_t result_origin, unused;
};
extern __thread struct context __lurcher_context;

// An origin has the index of a site above SITE_SHIFT, and below it a position among the
// bytes that the site has made. Four bytes of memory share one. Unless it is PINNED, its
// position is that of the bytes themselves, and a load sets the last two bits.
enum { SITE_SHIFT = 16, PINNED = 1 << 15, POSITIONS = 1 << 15 };

// The start of a frame. CALLER is that of a function which instrumented code has called.
struct frame {
  const struct frame *outer;
  const uint8_t *resume;
};
#define CALLER (*(const struct frame *)__builtin_frame_address(0))

enum { DEEPEST = 16 };
struct calls {
  uint32_t depth, addresses[DEEPEST]; // the program lies in the lowest 4 GiB
};

// A variable's declaration, or a chain of calls that allocates.
struct site {
  uint32_t hash, next;
  uint32_t latest, end; // the positions of the latest object, and of the next
  uint64_t size;        // of the latest object
  uint8_t region;
  bool varies, overwritten;
  struct calls calls;
};

// The linker defines these around the instrumented functions.
extern const uint8_t __start_lurcher_tracked[], __stop_lurcher_tracked[];

static inline bool is_tracked(const uint8_t *code) {
  return code > __start_lurcher_tracked && code <= __stop_lurcher_tracked;
}

// shadow.c
extern uint8_t __lurcher_fill;
void __lurcher_define(const void *start, size_t size);
void __lurcher_undefine(void *start, size_t size, uint32_t origin);
// Returns the origin of the first undefined byte, or 0.
uint32_t __lurcher_first_undefined(const void *start, size_t size);
// Counts the bytes at the end that nothing has written.
size_t __lurcher_unwritten_tail(const void *start, size_t size);
// Copies bytes, and how far they are defined.
void __lurcher_copy(void *to, const void *from, size_t size);

// origins.c. Returns a hash of the calls, which ends at the first that is not instrumented.
uint32_t __lurcher_walk(struct frame frame, uint32_t most, struct calls *calls);
// Makes a new heap block undefined, from an offset on.
void __lurcher_fresh_block(void *block, size_t offset, size_t size, struct frame caller);
const struct site *__lurcher_site_of(uint32_t origin);
// Tells the driver that a library writes to the memory of an origin's site.
void __lurcher_note_overwritten(uint32_t origin);
// Repeats that for the time before there was a driver.
void __lurcher_publish_overwritten(void);

// uses.c. Callee is the library function that gets the value, or NULL.
void __lurcher_note_use(uint32_t origin, const char *callee, struct frame caller);

#pragma GCC visibility pop

#endif
