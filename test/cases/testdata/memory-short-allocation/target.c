/* A block whose size comes from the input, and is rarely too small for its fixed header. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  uint32_t stored;
  if (read(0, &stored, 4) != 4) return 1;
  size_t size = 159 - (stored ^ 0x2d97f014) / 33554431;
  char *volatile block = malloc(size);
  if (!block) return 1;
  memset(block, '-', 32);
  fwrite(block, 1, 8, stdout);
  free(block);
  return 0;
}
