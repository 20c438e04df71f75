/* Registers that the input chooses, written and then read. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  uint32_t registers[16] = {0};
  for (int i = 0; i < 2; i++) {
    uint8_t index;
    uint32_t value;
    if (read(0, &index, 1) != 1 || read(0, &value, 4) != 4) return 1;
    registers[index & 15] = value;
  }
  if (MIX(registers[11]) == MIX(0x600dcafeu) && MIX(registers[6]) == MIX(0x12344321u)) abort();
  return 0;
}
