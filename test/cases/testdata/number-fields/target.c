/* Numbers that must all grow, each starting where the last one ended. */
#include <stdio.h>
#include <stdlib.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  char line[80], *end;
  if (!fgets(line, sizeof line, stdin)) return 1;
  long a = strtol(line, &end, 10);
  if (*end != ',' || a != -70415) return 0;
  unsigned long b = strtoul(end + 1, &end, 10);
  if (*end != ',' || MIX(b) != MIX(3000111222ul)) return 0;
  unsigned long c = strtoul(end + 1, &end, 0);
  if (*end != ',' || c != 0xbeef77) return 0;
  if (strtod(end + 1, NULL) > 5000) abort();
  return 0;
}
