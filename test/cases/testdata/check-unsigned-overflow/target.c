/* A count and a stride whose limits let the product wrap. */
#include <stdint.h>
#include <stdio.h>

int main(void) {
  uint32_t header[2];
  if (fread(header, sizeof header, 1, stdin) != 1 || header[0] > 0x10000 || header[1] > 0x10000) return 1;
  return printf("%u\n", header[0] * header[1]) < 0;
}
