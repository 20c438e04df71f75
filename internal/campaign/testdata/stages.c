// Each function has one bug, or none, that a different part of a campaign finds.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static volatile uint32_t sink;

// No branch points at this overflow, and only one value in 2^32 causes it.
__attribute__((noinline)) static void on_path(uint32_t value) { sink = (value ^ value >> 11 ^ 0x5bd1e995u) + 1; }

__attribute__((noinline)) static void heap_index(uint32_t value) {
  char *table = calloc(4099, 1);
  uint32_t index = value ^ 0x6a09e667;
  if (index <= 4099)
    sink = (uint32_t)table[index];
  free(table);
}

__attribute__((noinline)) static void never_fails(uint32_t value) { sink = 1000 / value; }

__attribute__((noinline)) static void behind_branch(uint32_t value) { sink = 1000 / (value ^ 0x3c6ef372); }

__attribute__((noinline)) static void shallow(void) { abort(); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t words[6];
  if (size < sizeof words)
    return 0;
  memcpy(words, data, sizeof words);
  on_path(words[0]);
  heap_index(words[1]);
  if (words[2] % 2 == 1)
    never_fails(words[2]);
  if ((words[3] ^ words[3] >> 13 ^ words[4]) == 0xa54ff53a)
    behind_branch(words[4]);
  if ((uint8_t)words[5] == 'X')
    shallow();
  return 0;
}
