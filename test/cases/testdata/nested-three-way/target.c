/* Three conditions that each read all three words. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint32_t w[3];
  if (read(0, w, sizeof w) != sizeof w) return 1;
  if (w[0] + w[1] + w[2] != 0x11111111u + 0x2468ace0u + 0x0f1e2d3cu) return 0;
  if ((w[0] ^ w[1] >> 3 ^ w[2] << 5) != (0x11111111u ^ 0x2468ace0u >> 3 ^ 0x0f1e2d3cu << 5)) return 0;
  if (w[0] * 7 - w[1] * 3 + w[2] == 0x11111111u * 7 - 0x2468ace0u * 3 + 0x0f1e2d3cu) abort();
  return 0;
}
