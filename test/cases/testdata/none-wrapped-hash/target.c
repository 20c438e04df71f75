/* A probe of a table whose index, shift and divisor are all in range. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  static int table[37];
  uint32_t word[4];
  if (read(0, word, sizeof word) != sizeof word) return 1;
  uint64_t key = (uint64_t)word[0] * 40503 + word[1];
  table[key % 37] = word[2] >> word[3] % 29 >> 1;
  return printf("%d\n", table[3] / (int)(word[2] % 9 * 2 + 1)) < 0;
}
