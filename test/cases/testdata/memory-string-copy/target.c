/* A strcpy whose source has to be made longer than its destination. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  char line[49] = {0};
  if (read(0, line, 48) != 48 || strncmp(line, "name=", 5) != 0) return 1;
  char *volatile name = malloc(32);
  if (!name) return 1;
  strcpy(name, line + 5);
  puts(name);
  free(name);
  return 0;
}
