// The stack's shadow. A variable stays poisoned when its scope or its function ends, which
// shows a later use at no cost. Unchecked functions then build their frames on that poison.
#define _GNU_SOURCE
#include "memory/memory.h"

#include <pthread.h>
#include <sys/resource.h>

#pragma weak pthread_getattr_default_np
#pragma weak pthread_setattr_default_np
#pragma weak pthread_attr_getstacksize

extern void *__libc_stack_end;

enum {
  // Other threads' stacks are farther away than this.
  NEARBY = 1 << 20,
  LIKELY_DEPTH = 16 << 20,
  // Mirrored by internal/instrument/variables.go.
  DYNAMIC_RED_ZONE = 32,
  // Red zones make frames larger, and a stack that only they overflow is no bug.
  GROWTH = 4,
};

int CHECKED(pthread_attr_setstacksize)(pthread_attr_t *attributes, size_t size) {
  int error = pthread_attr_setstacksize(attributes, size);
  if (!error && __lurcher_is_plain && size <= SIZE_MAX / GROWTH)
    pthread_attr_setstacksize(attributes, GROWTH * size);
  return error;
}

void __lurcher_enlarge_stacks(void) {
  struct rlimit stack = {0};
  SYS(SYS_getrlimit, RLIMIT_STACK, &stack);
  stack.rlim_cur =
      stack.rlim_cur > stack.rlim_max / GROWTH ? stack.rlim_max : GROWTH * stack.rlim_cur;
  SYS(SYS_setrlimit, RLIMIT_STACK, &stack);
  pthread_attr_t attributes;
  size_t size;
  if (pthread_getattr_default_np && pthread_setattr_default_np && pthread_attr_getstacksize &&
      !pthread_getattr_default_np(&attributes) && !pthread_attr_getstacksize(&attributes, &size) &&
      !CHECKED(pthread_attr_setstacksize)(&attributes, size))
    pthread_setattr_default_np(&attributes);
}

bool __lurcher_is_ended_variable(uintptr_t address, struct call call) {
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (address < here)
    return here - address < NEARBY;
  for (; is_checked(call.pc); call = caller_of(call))
    if (address < (uintptr_t)call.frame)
      return true;
  return false;
}

struct range __lurcher_stack_range(void) {
  uintptr_t top = (uintptr_t)__libc_stack_end;
  return (struct range){top - LIKELY_DEPTH, top};
}

// How deep the abandoned frames went is not known, so this stops after a long stretch with
// no red zone. The stack may be a block or a global, whose neighbours keep their poison.
void __lurcher_unwound(void) {
  enum { CLEAN_STRETCH = (64 << 10) / GRANULE, WORD = sizeof(uint64_t) };
  int8_t *at = shadow_of((uintptr_t)__builtin_frame_address(0)) + 2;
  bool below_red_zone = false;
  for (int8_t *end = at - CLEAN_STRETCH; at > end;) {
    uint64_t word = shadow_word(at - WORD);
    if (!word || word == EVERY_BYTE * (uint8_t)POISON_ENDED) {
      at -= WORD;
      continue;
    }
    int8_t poison = *--at;
    if (poison == POISON_HEAP || poison == POISON_BY_PROGRAM)
      return;
    if (poison == POISON_AROUND || (poison > 0 && below_red_zone)) {
      *at = poison > 0 ? 0 : POISON_ENDED; // a part of a granule may be another stack's, and live
      end = at - CLEAN_STRETCH;
    }
    below_red_zone = poison == POISON_AROUND;
  }
}

void __lurcher_after_setjmp(int result) {
  if (result)
    __lurcher_unwound();
}

// The pass has put a red zone on each side of an alloca whose size varies.
void __lurcher_begin_dynamic(uintptr_t start, size_t size) {
  size_t whole = (size + GRANULE - 1) / GRANULE * GRANULE;
  set_shadow(start - DYNAMIC_RED_ZONE, DYNAMIC_RED_ZONE, POISON_AROUND);
  set_shadow(start + whole, DYNAMIC_RED_ZONE, POISON_AROUND);
  __lurcher_unpoison(start, size);
}

// Ends all that the caller has on its stack below top.
void __lurcher_end_dynamic(uintptr_t top) {
  uintptr_t bottom = (uintptr_t)__builtin_frame_address(0);
  if (bottom < top)
    set_shadow(bottom, top - bottom, POISON_ENDED);
}

static void forget_ended(const char *start, size_t size) {
  int8_t *shadow = shadow_of((uintptr_t)start);
  for (size_t i = 0; i < size / GRANULE; i++)
    shadow[i] = shadow[i] == POISON_ENDED ? 0 : shadow[i];
}

// A variadic function's arguments are the only part of a checked frame that is no
// variable, and yet is read through a pointer. No call passes more than size bytes.
void __lurcher_begin_variadic(const struct variadic_state *list, size_t size) {
  set_shadow((uintptr_t)list->saved_registers, SAVED_REGISTERS_SIZE, 0);
  forget_ended(list->on_stack, size);
}
