/* A condition on the last bytes of an input that must be shorter than the seed. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  unsigned char data[128];
  size_t size = fread(data, 1, sizeof data, stdin);
  uint32_t last;
  if (size < 8 || size > 40 || size % 7 != 3) return 0;
  memcpy(&last, data + size - 4, 4);
  if (MIX(last) == MIX(0x0ddba115u)) abort();
  return 0;
}
