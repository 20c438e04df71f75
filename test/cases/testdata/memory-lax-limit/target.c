/* A limit that is one too high, on a count that reaches the access only through a library. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint32_t field[2];
  char digits[16];
  if (read(0, field, sizeof field) != sizeof field) return 1;
  uint32_t slot = field[0] * 3 + (field[1] ^ 0x5a5a5a5a);
  if (slot > 70000) return 2;
  snprintf(digits, sizeof digits, "%u", slot);
  volatile char *slots = malloc(70000);
  slots[atoi(digits)] = 1;
  free((char *)slots);
  return 0;
}
