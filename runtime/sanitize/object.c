// Asks ASan which block or variable a fault misused.
#include "sanitize/sanitize.h"

#include <stdlib.h>
#include <string.h>

struct extent {
  uintptr_t start;
  size_t size;
};

// The header that ASan's instrumentation writes at the start of a function's variables.
struct frame {
  uintptr_t magic;
  const char *variables;
  uintptr_t function;
};
enum { LIVE_FRAME = 0x41b58ab3, RETIRED_FRAME = 0x45e0360e, FRAME_ALIGNMENT = 32 };

static const char *locate(uintptr_t address, struct extent *extent, char *name, size_t capacity) {
  *extent = (struct extent){0};
  return __asan_locate_address((void *)address, name, capacity, (void **)&extent->start,
                               &extent->size);
}

// The bytes between the object and the address. Overflows are commoner than
// underflows, so an object before the address wins a tie.
static uint64_t distance(int64_t offset, int64_t size) {
  return offset < 0       ? 2 * (uint64_t)-offset + 1
         : offset >= size ? 2 * (uint64_t)(offset - size) + 1
                          : 0;
}

// Takes the candidate if it is the first, or the nearest so far.
static bool consider(struct lurcher_fault *fault, uint32_t region, struct extent extent,
                     const char *name, size_t name_length) {
  struct lurcher_object *object = &fault->object;
  int64_t offset = (int64_t)(fault->address - extent.start), size = (int64_t)extent.size;
  if (object->region && distance(offset, size) >= distance(object->offset, object->size))
    return false;
  *object = (struct lurcher_object){.region = region, .size = size, .offset = offset};
  memcpy(object->name, name,
         name_length < sizeof object->name ? name_length : sizeof object->name - 1);
  return true;
}

static void copy_stack(struct lurcher_stack *stack, uintptr_t address,
                       size_t (*get)(void *, void **, size_t, int *)) {
  void *frames[LURCHER_MAX_FRAMES];
  size_t depth = get((void *)address, frames, LURCHER_MAX_FRAMES, &(int){0});
  for (size_t i = 0; i < depth; i++)
    __lurcher_add_frame(stack, (uintptr_t)frames[i]);
}

// ASan gives any one global that is near an address, so the addresses around are tried too.
static void describe_global(struct lurcher_fault *fault) {
  enum { REACH = 128, STEP = 8 };
  for (uintptr_t at = fault->address - REACH; at <= fault->address + REACH; at += STEP) {
    struct extent extent;
    char name[sizeof fault->object.name];
    if (strcmp(locate(at, &extent, name, sizeof name), "global") == 0)
      consider(fault, LURCHER_GLOBAL, extent, name, strlen(name));
  }
}

static bool is_frame(const struct frame *frame) {
  return __asan_address_is_poisoned(frame) &&
         (frame->magic == LIVE_FRAME || frame->magic == RETIRED_FRAME);
}

// ASan's own lookup gives the next variable for an overflow, and no function. The
// frame lists a count and then, for each variable: offset size length name[:line]
static void describe_variable(struct lurcher_fault *fault) {
  uintptr_t base = fault->address & ~(uintptr_t)(FRAME_ALIGNMENT - 1);
  while (!is_frame((const struct frame *)base))
    base -= FRAME_ALIGNMENT;
  const struct frame *frame = (const struct frame *)base;
  char *text;
  for (long count = strtol(frame->variables, &text, 10); count > 0; count--) {
    struct extent extent = {.start = base + strtoul(text, &text, 10)};
    extent.size = strtoul(text, &text, 10);
    size_t length = strtoul(text, &text, 10);
    const char *name = text + 1, *colon = memchr(name, ':', length);
    if (consider(fault, LURCHER_STACK, extent, name, colon ? (size_t)(colon - name) : length))
      fault->object.line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    text += 1 + length;
  }
  __lurcher_add_frame(&fault->object.allocated, frame->function);
}

void __lurcher_describe_object(struct lurcher_fault *fault) {
  struct extent extent;
  const char *kind = locate(fault->address, &extent, NULL, 0);
  if (strcmp(kind, "heap") == 0) {
    consider(fault, LURCHER_HEAP, extent, "", 0);
    copy_stack(&fault->object.allocated, fault->address, __asan_get_alloc_stack);
    copy_stack(&fault->object.freed, fault->address, __asan_get_free_stack);
  } else if (strcmp(kind, "global") == 0) {
    describe_global(fault);
  } else if (strcmp(kind, "stack") == 0 && strncmp(fault->description, "dynamic-", 8) != 0 &&
             (extent.size || strncmp(fault->description, "stack-", 6) == 0)) {
    describe_variable(fault);
  }
}
