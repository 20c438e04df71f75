/* Two fields under an Adler-32 that must stay valid. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  unsigned char frame[28];
  uint32_t a = 1, b = 0, stored, first, second;
  if (read(0, frame, sizeof frame) != sizeof frame) return 1;
  for (int i = 0; i < 24; i++) {
    a = (a + frame[i]) % 65521;
    b = (b + a) % 65521;
  }
  memcpy(&stored, frame + 24, 4);
  if (stored != (b << 16 | a)) return 2;
  memcpy(&first, frame + 2, 4);
  memcpy(&second, frame + 12, 4);
  if (MIX(first) != MIX(0x71c3a9e5u)) return 0;
  if (MIX(second) == MIX(0x0badf00du)) abort();
  return 0;
}
