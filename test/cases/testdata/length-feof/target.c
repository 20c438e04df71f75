/* The input must end exactly where feof is asked. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  uint32_t word[3];
  char spare;
  if (fread(word, 4, 3, stdin) != 3) return 1;
  (void)!fread(&spare, 1, 1, stdin);
  if (feof(stdin) && MIX(word[2]) == MIX(0x13572468u)) abort();
  return 0;
}
