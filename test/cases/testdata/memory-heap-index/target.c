/* An index into a heap block that lands one past the end for only a few inputs. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint32_t stored;
  if (read(0, &stored, 4) != 4) return 1;
  uint16_t *volatile counts = calloc(100, sizeof *counts);
  if (!counts) return 1;
  counts[(stored ^ 0x19c4e2a7) / 42949672] = 1;
  fwrite(counts, sizeof *counts, 100, stdout);
  free(counts);
  return 0;
}
