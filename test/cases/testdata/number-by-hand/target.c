/* A number parsed digit by digit from getchar. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  uint64_t value = 0;
  int c, digits = 0;
  while (isdigit(c = getchar()) && digits++ < 12) value = value * 10 + (c - '0');
  if (c == ';' && value == 40960123456) abort();
  return 0;
}
