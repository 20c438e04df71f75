/* A read through a pointer to a global array, which no array-bounds check sees. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

int levels[60] = {1, 2, 3};

__attribute__((noinline)) int level(const int *table, uint32_t index) { return table[index]; }

int main(void) {
  uint32_t stored;
  if (read(0, &stored, 4) != 4) return 1;
  printf("%d\n", level(levels, (stored ^ 0x4e81b36d) / 71582788));
  return 0;
}
