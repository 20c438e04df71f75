/* Hexadecimal text decoded through a class table and a signed value table. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  signed char value[256];
  unsigned char text[16];
  memset(value, -1, sizeof value);
  for (int i = 0; i < 16; i++) value[(int)"0123456789abcdef"[i]] = i;
  if (read(0, text, sizeof text) != sizeof text) return 1;
  uint64_t number = 0;
  for (int i = 0; i < 16; i++) {
    if (!isxdigit(text[i]) || value[tolower(text[i])] < 0) return 2;
    number = number << 4 | value[tolower(text[i])];
  }
  if (MIX(number) == MIX(0xfeedc0de1badcafeu)) abort();
  return 0;
}
