/* A small machine that must run three different instructions in order. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint8_t code[12];
  uint32_t accumulator = 1;
  int stage = 0;
  if (read(0, code, sizeof code) != sizeof code) return 1;
  for (int at = 0; at < 12; at += 2) {
    switch (code[at]) {
    case 0x10: accumulator += code[at + 1]; break;
    case 0x27: accumulator = (accumulator & 0xffff) << 8; stage |= 1; break;
    case 0x3b: accumulator ^= code[at + 1] << 16; stage |= 2; break;
    case 0xf0: if (stage == 3 && accumulator == 0x5a7700) abort(); break;
    }
  }
  return 0;
}
