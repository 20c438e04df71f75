/* Base32 decoded by searching the alphabet. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  char text[12];
  if (read(0, text, sizeof text) != sizeof text) return 1;
  uint64_t number = 0;
  for (int i = 0; i < 12; i++) {
    const char *at = text[i] ? strchr(alphabet, text[i]) : NULL;
    if (!at) return 2;
    number = number << 5 | (at - alphabet);
  }
  if (MIX(number) == MIX(0x0a3c59e17b2d4f68u)) abort();
  return 0;
}
