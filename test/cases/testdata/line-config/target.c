/* Lines of key=value, whose keys and values must change their lengths. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int main(int argc, char **argv) {
  FILE *in = argc > 1 ? fopen(argv[1], "r") : NULL;
  char line[64];
  int armed = 0;
  while (in && fgets(line, sizeof line, in)) {
    line[strcspn(line, "\n")] = 0;
    char *value = strchr(line, '=');
    if (line[0] == '#' || !value) continue;
    *value++ = 0;
    if (strcmp(line, "mode") == 0) armed = strcmp(value, "turbulent") == 0;
    else if (strcasecmp(line, "threshold") == 0 && armed && atoi(value) == 86400) abort();
  }
  return 0;
}
