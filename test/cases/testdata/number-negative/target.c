/* Fixed-width numbers that must become negative. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  char text[29];
  int last;
  if (fread(text, 1, sizeof text, stdin) != sizeof text) return 1;
  text[9] = text[22] = text[28] = 0;
  if (atoi(text) * 3 + 1 != -70415263 * 3 + 1) return 0;
  long wide = strtol(text + 10, NULL, 10);
  if (wide + wide / 5 != -98765432101 + -98765432101 / 5) return 0;
  if (sscanf(text + 23, "%5d", &last) == 1 && last == -42) abort();
  return 0;
}
