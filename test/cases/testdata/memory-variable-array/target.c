/* An array of variable length, and an index that may equal its size. */
#include <stdint.h>
#include <unistd.h>

__attribute__((noinline)) static void poke(volatile char *at) { *at = 1; }

int main(void) {
  uint8_t in[2];
  if (read(0, in, 2) != 2 || in[0] < 8) return 1;
  char scratch[in[0]];
  poke(scratch + in[1] % (in[0] + 1));
  return 0;
}
