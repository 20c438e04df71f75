/* One part of the input picks a word from another. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  uint32_t cell[8];
  uint8_t pick;
  if (read(0, cell, sizeof cell) != sizeof cell || read(0, &pick, 1) != 1) return 1;
  uint32_t chosen = cell[pick & 7];
  if (MIX(chosen) == MIX(0x77aa1357u) && cell[0] == 5 && cell[1] == 6 && (pick & 7) > 5) abort();
  return 0;
}
