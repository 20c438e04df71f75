/* Many independent conditions, gathered in flags, a mask, a sum without branches, and a switch. */
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE static int all_flags(const unsigned char *in) {
  static volatile char on[32];
  for (int i = 0; i < 16; i++) {
    on[i] = on[16 + i] = 0;
    if (in[i] > 240) on[i] = 1;
    if (in[16 + i / 8] & 1 << i % 8) on[16 + i] = 1;
  }
  int all = 1;
  for (int i = 0; i < 32; i++) all &= on[i];
  return all;
}

NOINLINE static unsigned mask(const unsigned char *in) {
  volatile unsigned bits = 0;
  for (int i = 0; i < 24; i++)
    if (in[i] == (unsigned char)(i * 11 + 3)) bits |= 1u << i;
  return bits;
}

NOINLINE static int sum(const unsigned char *in) {
  int matches = 0;
  for (int i = 0; i < 40; i++) matches += in[i] == i * 5 + 1;
  return matches;
}

#define LETTER(n) case 'a' + n: seen[n] = 1; break;
#define FOUR(n) LETTER(n) LETTER(n + 1) LETTER(n + 2) LETTER(n + 3)

NOINLINE static int all_letters(const unsigned char *in) {
  volatile char seen[12] = {0};
  for (int i = 0; i < 12; i++)
    switch (in[i]) { FOUR(0) FOUR(4) FOUR(8) }
  int all = 1;
  for (int i = 0; i < 12; i++) all &= seen[i];
  return all;
}

int main(void) {
  unsigned char in[94];
  if (read(0, in, sizeof in) != sizeof in) return 1;
  if (!all_flags(in)) return 2;
  if (mask(in + 18) != 0x9c5a3b) return 3;
  if (sum(in + 42) != 29) return 4;
  if (all_letters(in + 82)) abort();
  return 0;
}
