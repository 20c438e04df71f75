/* A loop whose count may pass a stack buffer that it reaches by pointer. */
#include <stdint.h>
#include <unistd.h>

__attribute__((noinline)) static void fill(volatile int *cell, int count) {
  while (count-- > 0) *cell++ = 7;
}

int main(void) {
  uint16_t count;
  int cells[300];
  if (read(0, &count, 2) != 2 || count > 301) return 1;
  fill(cells, count);
  return 0;
}
