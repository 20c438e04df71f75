/* strrchr, strcasestr, strncat and strndup on one line. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

int main(void) {
  char line[64] = {0}, joined[96] = "/srv/";
  if (read(0, line, sizeof line - 1) <= 0) return 1;
  char *copy = strndup(line, strcspn(line, "\n"));
  strncat(joined, copy, 60);
  free(copy);
  const char *dot = strrchr(joined, '.');
  if (!dot || strcasecmp(dot, ".config") != 0) return 0;
  if (strcasestr(joined, "/Secret/")) abort();
  return 0;
}
