/* A table-driven CRC-32 that is stored big-endian before its 64 bytes. */
#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  static uint32_t table[256];
  unsigned char frame[68];
  uint32_t crc = ~0u, stored, field;
  for (uint32_t i = 0; i < 256; i++) {
    uint32_t c = i << 24;
    for (int bit = 0; bit < 8; bit++) c = c << 1 ^ (c >> 31 ? 0x04c11db7 : 0);
    table[i] = c;
  }
  if (fread(frame, 1, sizeof frame, stdin) != sizeof frame) return 1;
  for (int i = 4; i < 68; i++) crc = crc << 8 ^ table[crc >> 24 ^ frame[i]];
  memcpy(&stored, frame, 4);
  if (ntohl(stored) != crc) return 2;
  if (frame[4] != 0xe7) return 0;
  memcpy(&field, frame + 9, 4);
  if (MIX(field) == MIX(0x1234fedcu)) abort();
  return 0;
}
