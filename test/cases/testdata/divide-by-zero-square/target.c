/* A determinant that is zero for few matrices. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  uint16_t m[4];
  if (read(0, m, sizeof m) != sizeof m) return 1;
  int64_t determinant = (int64_t)(m[0] | 0x4001) * (m[3] | 0x101) - (int64_t)(m[1] | 0x2003) * (m[2] | 0x805);
  return printf("%ld\n", 1000000 / determinant) < 0;
}
