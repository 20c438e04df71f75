/* Two widths that are each allowed, and whose sum is not. */
#include <stdint.h>
#include <stdio.h>

int main(void) {
  uint8_t widths[2];
  if (fread(widths, 1, sizeof widths, stdin) != sizeof widths || widths[0] > 16 || widths[1] > 16) return 1;
  return printf("%u\n", 1u << (widths[0] + widths[1])) < 0;
}
