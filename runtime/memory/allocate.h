// The heap as its users see it. C++ includes this too.
#ifndef LURCHER_ALLOCATE_H
#define LURCHER_ALLOCATE_H

#include <stddef.h>
#include <stdint.h>

// What a frame pointer points at.
struct frame {
  const struct frame *outer;
  uintptr_t return_address;
};

// A place in a function, and that function's frame.
struct call {
  uintptr_t pc;
  const struct frame *frame;
};

// The call that made a frame. A hand-made coroutine's first frame, or a smashed one, has no
// outer frame just above it, and gets one that ends the walk.
static inline struct call call_of(const struct frame *frame) {
  enum { LARGEST_FRAME = 1 << 28 };
  static const struct frame outermost = {0, 0};
  uint64_t distance = (uint64_t)(uintptr_t)frame->outer - (uintptr_t)frame;
  struct call call = {frame->return_address, distance < LARGEST_FRAME ? frame->outer : &outermost};
  return call;
}

#define CALLER call_of((const struct frame *)__builtin_frame_address(0))

// A block must be freed by the family of functions that allocated it.
enum { BY_MALLOC, BY_NEW, BY_NEW_ARRAY };

#pragma GCC visibility push(hidden)

// These return NULL, and set errno, if there is no room. An alignment is a power of two.
void *__lurcher_allocate(size_t size, size_t alignment, uint8_t family, struct call call);
void *__lurcher_allocate_zeroed(size_t size, struct call call);
void *__lurcher_reallocate(void *pointer, size_t size, struct call call);
// The size is that which a sized delete names, or 0.
void __lurcher_release(void *pointer, size_t size, uint8_t family, struct call call);

#pragma GCC visibility pop

#endif
