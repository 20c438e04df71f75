/* A CRC-32 over the data and its stored sum together, which must give a constant. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  uint32_t table[256], crc = ~0u, field;
  unsigned char frame[24];
  for (uint32_t i = 0; i < 256; i++) {
    table[i] = i;
    for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1) * 0x82f63b78u;
  }
  if (read(0, frame, 24) != 24) return 1;
  for (int i = 0; i < 24; i++) crc = table[(crc ^ frame[i]) & 0xff] ^ crc >> 8;
  memcpy(&field, frame + 2, 4);
  if (crc == 0 && MIX(field) == MIX(0x600dc4c5u)) abort();
  return 0;
}
