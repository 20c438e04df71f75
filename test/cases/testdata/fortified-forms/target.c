/* The checking forms of fread, fgets, memcpy, strcpy and strcat. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile size_t eight = 8;

int main(void) {
  char head[8], line[32], joined[80];
  uint32_t word[2];
  if (fread(head, 1, eight, stdin) != 8 || !fgets(line, eight * 4, stdin)) return 1;
  memcpy(word, head, eight);
  if (word[0] + (word[0] >> 5) != 0x11ab44deu) return 0;
  strcpy(joined, line);
  strcat(joined, "smith");
  if (strcmp(joined, "lock\nsmith") == 0) abort();
  return 0;
}
