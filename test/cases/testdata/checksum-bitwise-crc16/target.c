/* A CRC-16 with a branch for each bit, which the seed does not satisfy. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

static uint16_t crc16(const unsigned char *data, int size) {
  uint16_t crc = 0xffff;
  for (int i = 0; i < size; i++) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; bit++) {
      if (crc & 1) crc = crc >> 1 ^ 0xa001;
      else crc >>= 1;
    }
  }
  return crc;
}

int main(void) {
  unsigned char frame[18];
  uint32_t field;
  if (read(0, frame, sizeof frame) != sizeof frame) return 1;
  if (crc16(frame, 16) != (frame[16] << 8 | frame[17])) return 2;
  memcpy(&field, frame + 6, 4);
  if (MIX(field) == MIX(0x5e11ab1eu)) abort();
  return 0;
}
