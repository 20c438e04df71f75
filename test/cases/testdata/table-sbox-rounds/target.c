/* Two rounds of a substitution box, and a table of structures. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static struct { uint16_t size; uint8_t kind; } formats[200];

int main(void) {
  uint8_t box[256], in[8];
  for (int i = 0; i < 256; i++) box[i] = (i * 167 + 13) ^ (i * 167 + 13) % 256 >> 3;
  for (int i = 0; i < 200; i++) formats[i].size = i * 313, formats[i].kind = i % 7;
  if (read(0, in, sizeof in) != sizeof in) return 1;
  if (in[7] >= 200 || formats[in[7]].size != 313 * 151) return 0;
  uint64_t out = 0;
  uint8_t last = 0x3b;
  for (int i = 0; i < 6; i++) out = out << 8 | (last = box[box[in[i]] ^ last]);
  if (out == 0x91c4e07a55d2u) abort();
  return 0;
}
