/* glibc's inlined getc across a refill of a small buffer of the program's own. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(int argc, char **argv) {
  static char buffer[256];
  if (argc < 2 || !freopen(argv[1], "rb", stdin) || setvbuf(stdin, buffer, _IOFBF, sizeof buffer)) return 1;
  uint32_t word = 0;
  for (int i = 0; i < 258; i++) word = (word & 0xffffff) << 8 | (getchar_unlocked() & 255);
  if (MIX(word) != MIX(0x8badf00du)) return 0;
  rewind(stdin);
  ungetc(getc_unlocked(stdin) ^ 0x55, stdin);
  if (fread(&word, 4, 1, stdin) == 1 && MIX(word) == MIX(0x1337beefu)) abort();
  return 0;
}
