/* Arithmetic on numbers from strtoul, atol, sscanf and strtoll. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  char text[42] = {0};
  float weight;
  if (fread(text, 1, 41, stdin) != 41) return 1;
  text[10] = text[20] = text[29] = text[40] = 0;
  unsigned long serial = strtoul(text, NULL, 10);
  if (serial * 3 + serial / 7 != 9182736450ul * 3 + 9182736450ul / 7) return 0;
  long offset = atol(text + 11);
  if (offset - offset / 16 != -87654321 - -87654321 / 16) return 0;
  if (sscanf(text + 21, "%f", &weight) != 1 || weight * 8 != 65001.0f) return 0;
  long long mask = strtoll(text + 30, NULL, 0);
  if ((mask ^ mask >> 9) == (0x7e57da7a ^ 0x7e57da7a >> 9)) abort();
  return 0;
}
