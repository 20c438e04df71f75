// A harness that rejects inputs, keeps counters of its own and has a cross-over.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Longer than the fuzzer's room for such counters.
__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t depth[70000];
static volatile int sink;
static volatile uint64_t key = 0x243f6a8885a308d3;

static uint64_t scramble(uint64_t x) { return (x ^ x >> 29) * 0xbf58476d1ce4e5b9; }

__attribute__((noinline)) static void by_counters(void) { abort(); }
__attribute__((noinline)) static void by_cross_over(void) { abort(); }
__attribute__((noinline)) static void in_rejected(void) { abort(); }

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed) {
  if (room < 9 || first[0] != 'G' || second[0] != 'G')
    return 0;
  uint64_t mark = key;
  out[0] = 'G';
  memcpy(out + 1, &mark, sizeof mark);
  return 9;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 9 || data[0] != 'G') {
    if (size && data[0] == 'x')
      sink = 1;
    if (size && data[0] == '!')
      in_rejected();
    return -1;
  }
  uint64_t word;
  memcpy(&word, data + 1, sizeof word);
  if (scramble(word) == scramble(key))
    by_cross_over();
  // No edge and no comparison tells how many of the low half-bytes are right.
  int right = __builtin_ctzll((scramble(key) ^ word) & 0x0f0f0f0f0f0f0f0f | 1ull << 63) / 8;
  depth[69990 + right] = 1;
  if (right == 7)
    by_counters();
  return 0;
}
