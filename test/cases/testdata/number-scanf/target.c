/* Numbers that need more digits and a sign, a word and a fraction, all read with scanf. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  int level;
  unsigned mask;
  char word[16];
  double ratio;
  if (scanf("%d %x %15s %lf", &level, &mask, word, &ratio) != 4) return 1;
  if (level != -48213 || mask != 0x7fe3a1 || strcmp(word, "gate") != 0) return 0;
  if (ratio > 1234) abort();
  return 0;
}
