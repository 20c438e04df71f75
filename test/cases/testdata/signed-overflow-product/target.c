/* A volume that overflows only when three bounded sides are all near their limits. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  uint16_t side[4];
  if (read(0, side, sizeof side) != sizeof side) return 1;
  int x = side[0] % 1300, y = (side[1] ^ 0x155) % 1291, z = side[2] % 1283;
  return printf("%d\n", x * y * z) < 0;
}
