/* A signed index with only an upper bound. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  int16_t index;
  if (read(0, &index, 2) != 2 || index >= 100) return 1;
  volatile long *slots = calloc(100, sizeof *slots);
  long value = slots[index];
  free((void *)slots);
  return value != 0;
}
