/* Two lines that fit alone but not together. */
#include <stdio.h>
#include <string.h>

int main(void) {
  char first[40], second[40], both[64];
  if (!fgets(first, sizeof first, stdin) || !fgets(second, sizeof second, stdin)) return 1;
  strcat(strcpy(both, first), second);
  return puts(both) < 0;
}
