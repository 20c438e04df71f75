/* A block that is resized by the input, and then used at a fixed place. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint8_t size;
  if (read(0, &size, 1) != 1 || size < 20) return 1;
  volatile char *block = realloc(malloc(256), size);
  block[20] = 1;
  free((void *)block);
  return 0;
}
