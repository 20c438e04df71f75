/* Input carried through the %s and %c of snprintf. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  char name[9] = {0}, path[40];
  if (read(0, name, 8) != 8) return 1;
  snprintf(path, sizeof path, "%d/%c/%.5s.txt", 42, name[0], name + 1);
  if (strcmp(path, "42/q/uartz.txt") == 0) abort();
  return 0;
}
