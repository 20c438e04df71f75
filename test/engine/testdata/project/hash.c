#include <stddef.h>
#include <stdint.h>

// No comparison of its result tells what the input should be.
uint64_t hash(const uint8_t *data, size_t size) {
  unsigned __int128 sum = 1;
  for (size_t i = 0; i < size; i++)
    sum = (sum * 1000003 + data[i]) % 0xffffffffffffffc5;
  return (uint64_t)sum;
}

void by_dictionary(void) { __builtin_trap(); }
