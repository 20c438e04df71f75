// Measures how near each access comes to the ends of its object, in the runs that ask for it.
//
// An inline test leaves the program's code only when it meets poison. To measure, one byte of
// its jump is changed so that it always does, and so other runs pay nothing. Like access.c,
// this must not call the C library.
#define _GNU_SOURCE
#include "fuzz/rewind.h"
#include "memory/heap.h"

// Mirrored by internal/instrument/accesses.go.
struct test {
  int32_t end;   // of its jump, relative to this field
  uint32_t edge; // that leads to it
};
__attribute__((weak)) extern const struct test __start_lurcher_tests[], __stop_lurcher_tests[];

enum {
  // A comparison with zero never overflows, so the second jump is always taken.
  JUMP_IF_NOT_EQUAL = 0x85,
  JUMP_IF_NO_OVERFLOW = 0x81,
  SHORTEST_TEST = 16,
  // A site rests after so many accesses, of about 10 ns each.
  ALLOWANCE = 1 << 13,
  // The ends of a variable are sought this far. So many bytes of that cost as much as an access.
  FARTHEST = 1 << 20,
  BYTES_PER_ACCESS = 2048,
  // Edges tell lesser counts and depths apart. The greatest count wraps 16 bits.
  LEAST_COUNT = 256,
  GREATEST_COUNT = 1 << 16,
  LEAST_DEPTH = 8 << 10,
};

struct site {
  struct range object; // of the latest access
  uint32_t run, count, spent;
  uint16_t places[LURCHER_BOUNDS]; // of its readings, if it has any in this run
  bool has_ends, outlives_run;
};

// All children of a server share this.
static struct state {
  uint32_t run;
  uint32_t deepest_site;
  uintptr_t deepest_frame;
  struct site sites[LURCHER_SITES];
} *state;

bool __lurcher_is_measuring;
static struct range stack, code;
// The arming that this process's code has. Like the code, its page is read-only between
// changes, and so is copied by a fork and left alone by a rewind.
static uint32_t *armed;

static uintptr_t end_of(const struct test *test) {
  return (uintptr_t)test + (uintptr_t)(intptr_t)test->end;
}

static uint8_t *condition_of(uintptr_t end) { return (uint8_t *)end - sizeof(int32_t) - 1; }

static uint32_t site_at(uintptr_t end) { return end / SHORTEST_TEST % LURCHER_TEST_SITES; }

static bool protect(struct range range, int protection) {
  uintptr_t start = range.start - range.start % LURCHER_PAGE;
  return UNTRAPPED(SYS_mprotect, (long)start, (long)(range.end - start), protection) == 0;
}

void __lurcher_headroom_setup(void) {
  state = share(sizeof *state);
  stack = __lurcher_stack_range();
  if ((armed = reserve(LURCHER_PAGE)))
    protect((struct range){(uintptr_t)armed, (uintptr_t)(armed + 1)}, PROT_READ);
  for (const struct test *test = __start_lurcher_tests; test < __stop_lurcher_tests; test++) {
    uintptr_t condition = (uintptr_t)condition_of(end_of(test));
    code.start = code.start && code.start < condition ? code.start : condition;
    code.end = code.end > condition ? code.end : condition + 1;
  }
}

// A changed test costs a copy of its page, so code that no input reaches is left as it is.
// Where code may not be written, only the C library's accesses are measured.
static void arm(uint32_t arming) {
  const struct lurcher_shared *shared = __lurcher_shared;
  struct range word = {(uintptr_t)armed, (uintptr_t)(armed + 1)};
  if (!protect(word, PROT_READ | PROT_WRITE))
    return;
  *armed = arming;
  protect(word, PROT_READ);
  if (!code.start || !protect(code, PROT_READ | PROT_WRITE | PROT_EXEC))
    return;
  for (const struct test *test = __start_lurcher_tests; test < __stop_lurcher_tests; test++) {
    if (!shared->seen[test->edge])
      continue;
    bool measures = arming && !shared->headroom.resting[site_at(end_of(test))];
    uint8_t *condition = condition_of(end_of(test));
    if (measures != (*condition == JUMP_IF_NO_OVERFLOW))
      *condition = measures ? JUMP_IF_NO_OVERFLOW : JUMP_IF_NOT_EQUAL;
  }
  protect(code, PROT_READ | PROT_EXEC);
}

static void disarm(uint8_t *condition) {
  static bool busy; // another thread must not protect the page under us
  if (__atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE))
    return;
  struct range byte = {(uintptr_t)condition, (uintptr_t)condition + 1};
  if (protect(byte, PROT_READ | PROT_WRITE | PROT_EXEC)) {
    *condition = JUMP_IF_NOT_EQUAL;
    protect(byte, PROT_READ | PROT_EXEC);
  }
  __atomic_store_n(&busy, false, __ATOMIC_RELEASE);
}

void __lurcher_headroom_begin_run(void) {
  struct lurcher_headroom *headroom = &__lurcher_shared->headroom;
  if (armed && *armed != headroom->arming)
    arm(headroom->arming);
  if (__lurcher_is_measuring != (headroom->arming != 0)) // or a rewind has a page more to restore
    __lurcher_is_measuring = headroom->arming;
  if (headroom->arming) {
    headroom->count = 0;
    state->run++;
    state->deepest_frame = stack.end - LEAST_DEPTH;
  }
}

__attribute__((noinline)) static void record(uint32_t gauge, int32_t left, size_t offset,
                                             size_t size) {
  struct lurcher_headroom *headroom = &__lurcher_shared->headroom;
  uint16_t *place = &state->sites[gauge / LURCHER_BOUNDS].places[gauge % LURCHER_BOUNDS];
  uint32_t index = *place % LURCHER_MAX_READINGS, count = headroom->count;
  if (index >= count || headroom->readings[index].gauge != gauge) {
    if (count >= LURCHER_MAX_READINGS)
      return;
    *place = (uint16_t)(index = count);
    headroom->count = count + 1;
  } else if (left >= headroom->readings[index].left) {
    return;
  }
  headroom->readings[index] =
      (struct lurcher_reading){gauge, left, (uint32_t)offset, (uint32_t)size};
}

static inline void note(uint32_t site, uint32_t bound, intptr_t left, size_t offset, size_t size) {
  uint32_t gauge = site * LURCHER_BOUNDS + bound;
  if (left < LURCHER_FAR - (intptr_t)__lurcher_shared->headroom.nearest[gauge])
    record(gauge, (int32_t)left, offset, size);
}

// The bytes before an address that may be used, if they are fewer than limit.
static size_t room_before(uintptr_t address, size_t limit) {
  const int8_t *first = shadow_of(address - limit), *at = shadow_of(address);
  while (at - first >= 8 && !shadow_word(at - 8))
    at -= 8;
  while (at > first && !at[-1])
    at--;
  return at == first ? limit : (size_t)(shadow_of(address) - at) * GRANULE + address % GRANULE;
}

// Returns false if the address is in no object.
__attribute__((noinline)) static bool find_object(struct site *site, uintptr_t address) {
  const struct lurcher_block *block = __lurcher_block_at(address);
  if (block) {
    site->object = (struct range){(uintptr_t)block->start, (uintptr_t)block->start + block->size};
    site->has_ends = true;
    site->outlives_run = false;
    return block->live && address - site->object.start < block->size;
  }
  size_t most_before = address < FARTHEST ? address : FARTHEST;
  size_t most_after = ADDRESS_END - 1 - address < FARTHEST ? ADDRESS_END - 1 - address : FARTHEST;
  size_t before = room_before(address, most_before);
  size_t after = __lurcher_unpoisoned(address, most_after);
  site->object = (struct range){address - before, address + after};
  site->has_ends = before < most_before && after < most_after;
  site->outlives_run = address < stack.start;
  site->spent += (uint32_t)((before + after) / BYTES_PER_ACCESS);
  return after;
}

// Another frame may since have put a variable of another size in the same place.
static inline bool is_in_latest(const struct site *site, uintptr_t address) {
  struct range object = site->object;
  return address >= object.start && address < object.end &&
         (!site->has_ends ||
          (*shadow_of(object.start - 1) && !is_unpoisoned((void *)object.end, 1)));
}

static inline void measure(uint32_t id, uintptr_t address, size_t size, const struct frame *frame) {
  struct lurcher_headroom *headroom = &__lurcher_shared->headroom;
  struct site *site = &state->sites[id];
  if (++site->spent >= ALLOWANCE) {
    site->spent = 0;
    headroom->resting[id] = id != headroom->focus;
  }
  if (site->run != state->run) {
    site->run = state->run;
    site->count = 0;
    if (!site->outlives_run)
      site->object.end = 0;
  }
  if (++site->count >= LEAST_COUNT && site->count <= GREATEST_COUNT + 1)
    note(id, LURCHER_WRAP, GREATEST_COUNT - (intptr_t)site->count, site->count, GREATEST_COUNT);
  if ((uintptr_t)frame < state->deepest_frame && (uintptr_t)frame > stack.start) {
    state->deepest_frame = (uintptr_t)frame;
    state->deepest_site = id;
  }
  if (!is_in_latest(site, address) && !find_object(site, address)) {
    note(id, LURCHER_END, -1, 0, 0);
  } else if (site->has_ends) {
    size_t offset = address - site->object.start, room = site->object.end - address;
    note(id, LURCHER_END, size > room ? -1 : (intptr_t)(room - size), offset, offset + room);
    note(id, LURCHER_START, (intptr_t)offset, offset, offset + room);
  }
}

void __lurcher_measure_test(const void *address, size_t size, struct call call) {
  uint32_t id = site_at(call.pc);
  if (!__lurcher_shared->headroom.resting[id])
    measure(id, (uintptr_t)address, size, call.frame);
  else if (*condition_of(call.pc) == JUMP_IF_NO_OVERFLOW)
    disarm(condition_of(call.pc));
}

// The place in the runtime tells a copy's source from its destination.
__attribute__((noinline)) void __lurcher_measure_range(const void *address, size_t size,
                                                       struct call call) {
  uint32_t hash = mix(site_of(call), (uint32_t)(uintptr_t)__builtin_return_address(0));
  uint32_t id = LURCHER_TEST_SITES + hash % (LURCHER_SITES - LURCHER_TEST_SITES);
  if (size && !__lurcher_shared->headroom.resting[id])
    measure(id, (uintptr_t)address, size, call.frame);
}

uint32_t __lurcher_judge_headroom(void) {
  if (!__lurcher_shared->headroom.arming)
    return 0;
  size_t depth = stack.end - state->deepest_frame, size = stack.end - stack.start;
  if (depth > LEAST_DEPTH && depth < size)
    note(state->deepest_site % LURCHER_SITES, LURCHER_STACK_END, (intptr_t)(size - depth), depth,
         size);
  return __lurcher_shared->headroom.count ? LURCHER_NEW_READING : 0;
}
