/* A pixel of a heap picture whose row is checked against the width by mistake. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint8_t in[4];
  if (read(0, in, 4) != 4) return 1;
  size_t x = in[0], y = in[1], width = in[2], height = in[3];
  if (x >= width || y >= width || height < 4) return 2;
  volatile uint32_t *pixels = calloc(width * height, 4);
  pixels[y * width + x] = 1;
  free((void *)pixels);
  return 0;
}
