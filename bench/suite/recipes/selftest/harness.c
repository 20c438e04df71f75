// The first byte of the input picks one kind of fault, for testing the benchmark itself.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int sink;
static char *volatile block;

static inline __attribute__((always_inline)) void overflow(size_t length) {
  block = malloc(4);
  memset(block, 0, length);
  free(block);
}

static void dereference_null(void) { sink = *(volatile int *)(uintptr_t)(sink & 0); }

static void leak(void) {
  for (int i = 0; i < 4; i++)
    block = malloc(16);
}

static void read_uninitialised(void) {
  block = malloc(1);
  if (*block == 'x')
    sink = 1;
  free(block);
}

static void add(int number) { sink = INT32_MAX - 'a' + number; }

static int ping(int depth);
static __attribute__((noinline)) int pong(int depth) { return ping(depth + 1) + sink; }
static __attribute__((noinline)) int ping(int depth) { return depth < 0 ? 0 : pong(depth) + sink; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2)
    return 0;
  if (data[0] == 'o')
    overflow(data[1]);
  if (data[0] == 'n')
    dereference_null();
  if (data[0] == 'l')
    leak();
  if (data[0] == 'u')
    read_uninitialised();
  if (data[0] == 'a')
    add(data[1]);
  if (data[0] == 'r')
    sink = ping(0);
  if (data[0] == 'm') {
    block = malloc((size_t)1 << 36);
    *block = 0;
  }
  if (data[0] == 'e')
    fputs("==1==ERROR: AddressSanitizer: echoed\nreplayed 0\n", stderr);
  // A long word keeps the fuzzers' short trials from being spent in this loop.
  if (size == 12 && memcmp(data, "spin forever", 12) == 0)
    for (;;)
      sink = 0;
  return 0;
}
