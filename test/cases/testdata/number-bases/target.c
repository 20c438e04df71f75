/* Fixed-width numbers in bases 8, 16, 36 and 10, and a decimal fraction. */
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  char text[57] = {0};
  if (read(0, text, 56) != 56) return 1;
  text[10] = text[23] = text[32] = text[48] = text[55] = 0;
  unsigned long mode = strtoul(text, NULL, 8);
  if (mode + mode / 16 != 07654321012 + 07654321012 / 16) return 0;
  unsigned long long id = strtoull(text + 11, NULL, 16);
  if (id + (id >> 9) != 0xa1b2c3d4e5f6 + (0xa1b2c3d4e5f6 >> 9)) return 0;
  if (strtol(text + 24, NULL, 36) != 1234567890123) return 0;
  long long big = atoll(text + 33);
  if (big % 1000003 != 77 || big / 1000003 != 456789012) return 0;
  if (atof(text + 49) == 87.125) abort();
  return 0;
}
