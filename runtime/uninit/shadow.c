// Keeps, for each byte of memory, which of its bits are undefined and why.
#include "uninit/uninit.h"

#include <sys/mman.h>

// Should two addresses be folded into one, the contents tell them apart.
#define SPAN UNINIT_SPAN
#define LONGEST UNINIT_LONGEST

__thread struct context __lurcher_context;
uint8_t __lurcher_fill = 0xa7;

// The shadows, then the origins, then the witnesses. A witness is what instrumented code
// last stored in an undefined byte, XOR the fill.
static uint8_t *tables;

static uint8_t *entry(int table, const void *address) {
  return tables + table * (SPAN + LONGEST) + (uintptr_t)address % SPAN;
}
static uint8_t *shadow_of(const void *address) { return entry(0, address); }
static uint32_t *origin_of(const void *address) {
  return (uint32_t *)((uintptr_t)entry(1, address) & ~(uintptr_t)3);
}
static uint8_t *witness_of(const void *address) { return entry(2, address); }

static void map_tables(void) {
  long address = SYS(SYS_mmap, UNINIT_START, 3 * (SPAN + LONGEST), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (is_error(address)) {
    static const char complaint[] = "cannot reserve address space: lift 'ulimit -v'\n";
    SYS(SYS_write, 2, complaint, sizeof complaint - 1);
    exit_now(125);
  }
  // One byte of shadow must not cost a huge page.
  SYS(SYS_madvise, address, 3 * (SPAN + LONGEST), MADV_NOHUGEPAGE);
  tables = (uint8_t *)address;
}

// The driver gives the fill as one byte.
static void start(int argc, char **argv, char **environment) {
  (void)argc, (void)argv;
  static const char name[] = "LURCHER_FILL=";
  for (; *environment; environment++) {
    size_t same = 0;
    while (name[same] && (*environment)[same] == name[same])
      same++;
    if (!name[same])
      __lurcher_fill = (uint8_t)(*environment)[same];
  }
  if (!tables)
    map_tables();
}

__attribute__((used, section(".preinit_array"))) static void (*const run_first)(int, char **,
                                                                                char **) = start;

// The program may have its own memset and memmove, which are instrumented.
static void set_bytes(void *to, uint8_t byte, size_t size) {
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}

static void move_bytes(uint8_t *to, const uint8_t *from, size_t size) {
  if ((size_t)(to - from) >= size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return;
  }
  while (size--)
    ((volatile uint8_t *)to)[size] = from[size];
}

// Whole pages of a long range are given back, not touched.
static void clear_table(uint8_t *start, size_t size) {
  if (size >= 16 * LURCHER_PAGE) {
    size_t head = -(uintptr_t)start % LURCHER_PAGE, pages = (size - head) & -(size_t)LURCHER_PAGE;
    set_bytes(start, 0, head);
    SYS(SYS_madvise, start + head, pages, MADV_DONTNEED);
    start += head + pages;
    size -= head + pages;
  }
  set_bytes(start, 0, size);
}

void __lurcher_define(const void *start, size_t size) {
  if (size < LONGEST)
    clear_table(shadow_of(start), size);
}

void __lurcher_undefine(void *start, size_t size, uint32_t origin) {
  set_bytes(start, __lurcher_fill, size);
  set_bytes(shadow_of(start), 0xff, size);
  clear_table(witness_of(start), size);
  uint32_t *origins = origin_of(start);
  for (size_t i = 0; i < ((uintptr_t)start % 4 + size + 3) / 4; i++)
    origins[i] = (origin & -POSITIONS) | (uint32_t)((origin + 4 * i) % POSITIONS);
}

static bool has_changed(const uint8_t *byte) {
  return *byte != __lurcher_fill && (*byte ^ __lurcher_fill) != *witness_of(byte);
}

// Whether a library has written a byte that the shadow calls undefined. Libraries write
// from the front, so the fill before a byte that has changed is most likely their data.
static bool is_overwritten(const uint8_t *byte) {
  const uint8_t *next = byte + 1;
  return has_changed(byte) ||
         (*shadow_of(next) && (*origin_of(next) ^ *origin_of(byte)) >> SITE_SHIFT == 0 &&
          has_changed(next));
}

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

// Brings the shadow up to date, and returns the first undefined byte or NULL.
static const uint8_t *refresh(const uint8_t *start, size_t size) {
  uint8_t *shadow = shadow_of(start);
  const uint8_t *first = NULL;
  for (size_t i = 0; i < size; i++) {
    while (i + 8 < size && !*(unaligned_word *)(shadow + i))
      i += 8;
    if (!shadow[i])
      continue;
    if (is_overwritten(start + i)) {
      shadow[i] = 0;
      __lurcher_note_overwritten(*origin_of(start + i));
    } else if (!first) {
      first = start + i;
    }
  }
  return first;
}

static uint32_t origin_of_byte(const uint8_t *byte) {
  uint32_t origin = *origin_of(byte);
  return origin & PINNED ? origin : (origin & ~3u) | (uintptr_t)byte % 4;
}

uint32_t __lurcher_first_undefined(const void *start, size_t size) {
  const uint8_t *first = size < LONGEST ? refresh(start, size) : NULL;
  return first ? origin_of_byte(first) : 0;
}

size_t __lurcher_unwritten_tail(const void *start, size_t size) {
  const uint8_t *bytes = start, *shadow = shadow_of(start);
  size_t written = size;
  while (size < LONGEST && written && shadow[written - 1] == 0xff &&
         bytes[written - 1] == __lurcher_fill)
    written--;
  return size - written;
}

static void copy_origins(const uint8_t *to, const uint8_t *from, size_t size) {
  const uint8_t *shadow = shadow_of(from);
  uint32_t pin = (uintptr_t)(to - from) % 4 ? PINNED : 0;
  bool backwards = (size_t)(to - from) < size;
  const uint32_t *done = NULL;
  for (size_t step = 0; step < size; step++) {
    size_t i = backwards ? size - 1 - step : step;
    if (shadow[i] && origin_of(to + i) != done) {
      *origin_of(to + i) = origin_of_byte(from + i) | pin;
      done = origin_of(to + i);
    }
  }
}

void __lurcher_copy(void *to, const void *from, size_t size) {
  if (size < LONGEST && refresh(from, size)) {
    copy_origins(to, from, size);
    move_bytes(shadow_of(to), shadow_of(from), size);
    move_bytes(witness_of(to), witness_of(from), size);
  } else {
    __lurcher_define(to, size);
  }
  move_bytes(to, from, size);
}

// The rest is called by instrumented code.

void *__msan_memmove(void *to, const void *from, size_t size) {
  __lurcher_copy(to, from, size);
  return to;
}
void *__msan_memcpy(void *, const void *, size_t) __attribute__((alias("__msan_memmove")));
void *__lurcher_uninit_memcpy(void *, const void *, size_t)
    __attribute__((alias("__msan_memmove")));
void *__lurcher_uninit_memmove(void *, const void *, size_t)
    __attribute__((alias("__msan_memmove")));

void *__msan_memset(void *to, int byte, size_t size) {
  set_bytes(to, (uint8_t)byte, size);
  __lurcher_define(to, size);
  return to;
}

// The address of the shadow, and above it that of the origin.
typedef double_word metadata;

// The loader reads only the origin of the first four bytes.
__attribute__((noinline)) static void prepare_load(const uint8_t *address, size_t size) {
  const uint8_t *first = refresh(address, size);
  if (first)
    *origin_of(address) =
        origin_of_byte(first) | (origin_of(first) == origin_of(address) ? 0 : PINNED);
}

metadata __msan_metadata_ptr_for_store_n(const void *address, size_t size) {
  (void)size;
  return (metadata)(uintptr_t)origin_of(address) << WORD_BITS | (uintptr_t)shadow_of(address);
}

metadata __msan_metadata_ptr_for_load_n(const void *address, size_t size) {
  prepare_load(address, size);
  return __msan_metadata_ptr_for_store_n(address, size);
}

#define ACCESSORS(size)                                                                            \
  metadata __msan_metadata_ptr_for_store_##size(const void *address) {                             \
    return __msan_metadata_ptr_for_store_n(address, size);                                         \
  }                                                                                                \
  metadata __msan_metadata_ptr_for_load_##size(const void *address) {                              \
    if (*(unaligned_word *)shadow_of(address) << (64 - 8 * size))                                  \
      prepare_load(address, size);                                                                 \
    return __msan_metadata_ptr_for_store_n(address, size);                                         \
  }
ACCESSORS(1)
ACCESSORS(2)
ACCESSORS(4)
ACCESSORS(8)

// Follows the store of a value with undefined bits. Returns the origin to keep with it.
uint32_t __lurcher_stored_undefined(const uint8_t *address, uint64_t size, uint32_t origin) {
  for (size_t i = 0; i < size; i++)
    *witness_of(address + i) = address[i] ^ __lurcher_fill;
  return origin | PINNED;
}

// A library that was called directly may have jumped on to an instrumented function.
static bool is_instrumented_call(const uint8_t *resume) {
  enum { DIRECT_CALL = 0xe8 };
  if (!is_tracked(resume))
    return false;
  int32_t distance;
  __builtin_memcpy(&distance, resume - sizeof distance, sizeof distance);
  return resume[-5] != DIRECT_CALL || is_tracked(resume + distance + 1);
}

// Each instrumented function starts with this. Other code passes no shadows for its arguments.
struct context *__msan_get_context_state(void) {
  struct context *context = &__lurcher_context;
  if (!is_instrumented_call(CALLER.outer->resume)) {
    if (!tables)
      map_tables();
    set_bytes(context->arguments, 0, sizeof context->arguments);
    set_bytes(context->variadic, 0, sizeof context->variadic);
    context->variadic_overflow = 0;
  }
  return context;
}
