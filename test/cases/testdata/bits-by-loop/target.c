/* Parity, trailing zeros, bit reversal, a variable rotation and overflow built-ins. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint64_t word[3], product;
  if (read(0, word, sizeof word) != sizeof word) return 1;
  if (!word[0] || __builtin_ctzll(word[0]) != 21 || __builtin_popcountll(word[0]) != 37 || __builtin_clzll(word[0]) != 2) return 0;
  uint64_t turned = __builtin_rotateleft64(__builtin_bitreverse64(word[1]), word[0] >> 40);
  if (turned != 0x0123456789abcdefu) return 0;
  if (__builtin_mul_overflow(word[2], 1000003, &product) && product == 0x1111222233334444u) abort();
  return 0;
}
