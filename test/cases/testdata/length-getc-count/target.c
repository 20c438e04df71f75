/* An input that must be exactly as long as a count of getchar calls demands. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  uint32_t last = 0;
  int count = 0;
  for (int c; (c = getchar()) != EOF; count++) last = last >> 8 | (uint32_t)c << 24;
  if (count == 40 && last + (last >> 7) == 0x1be52693u) abort();
  return 0;
}
