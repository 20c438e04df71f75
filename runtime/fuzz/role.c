// The fuzz program's part in the fork server.
#define _GNU_SOURCE
#include "fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

// Set once the server runs: a failure before the fork point is no input's doing.
static const uint8_t *failed;

__attribute__((preserve_most)) void __lurcher_check_failed(uint32_t check, uint64_t left,
                                                           uint64_t right) {
  if (failed && !failed[check])
    __lurcher_add_hit(check, left, right);
}

static void *reserve(size_t size) {
  long address = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0)
    __lurcher_fail("reserve memory", address);
  return (void *)address;
}

static void setup(void) {
  __lurcher_coverage_setup();
  failed = __lurcher_shared->failed;
  // Nobody reads the output, so it should cost few system calls.
  static char buffers[2][2 * LURCHER_PAGE];
  setvbuf(stdout, buffers[0], _IOFBF, sizeof buffers[0]);
  setvbuf(stderr, buffers[1], _IOFBF, sizeof buffers[1]);
}

static bool loop(uint64_t pass, uint64_t limit) {
  if (!__lurcher_shared)
    return pass == 0;
  if (pass == 0) {
    __lurcher_shared->control.mode = LURCHER_PERSISTENT;
    __lurcher_coverage_clear(); // the way to the loop is not part of any run
  } else {
    __lurcher_next_run(0, pass >= limit);
  }
  return true;
}

static void feed(int (*test)(const uint8_t *, size_t)) {
  if (!__lurcher_shared)
    return;
  // The harness gets a copy, since some write to their input.
  uint8_t *copy = reserve(LURCHER_MAX_INPUT + LURCHER_PAGE);
  for (uint64_t pass = 0; loop(pass, UINT64_MAX); pass++) {
    const struct lurcher_slot *slot = current_slot();
    memcpy(copy, __lurcher_shared->data + slot->offset, slot->size);
    memset(copy + slot->size, 0, 32); // a short overread sees no earlier input
    test(copy, slot->size);
  }
}

const struct lurcher_role __lurcher_role = {
    .setup = setup,
    .clear = __lurcher_coverage_clear,
    .judge = __lurcher_coverage_judge,
    .loop = loop,
    .feed = feed,
};
