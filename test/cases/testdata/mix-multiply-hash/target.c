/* Multiplications and shifts, as in a hash's last step. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t finish(uint64_t x) {
  x = (x ^ x >> 33) * 0xff51afd7ed558ccdu;
  x = (x ^ x >> 29) * 0xc4ceb9fe1a85ec53u;
  return x ^ x >> 32;
}

int main(void) {
  uint64_t word[2];
  if (read(0, word, sizeof word) != sizeof word) return 1;
  if (finish(word[0]) == 0x0123456789abcdefu && word[1] * word[1] + word[1] == 0x5bd1e995ull * 0x5bd1e996ull) abort();
  return 0;
}
