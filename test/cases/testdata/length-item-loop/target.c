/* Records that are counted until the input ends; the fortieth matters. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  uint32_t record[2];
  int count = 0;
  while (fread(record, sizeof record, 1, stdin) == 1)
    if (++count == 40 && MIX(record[1]) == MIX(0x2468ace1u)) abort();
  return 0;
}
