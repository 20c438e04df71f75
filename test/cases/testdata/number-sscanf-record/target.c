/* One sscanf whose fields must all grow. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  char line[100], name[16];
  int id, hour;
  unsigned short port;
  if (!fgets(line, sizeof line, stdin)) return 1;
  if (sscanf(line, "id=%d name=%15s at %d:%hu", &id, name, &hour, &port) != 4) return 2;
  if (id == 918273 && strcmp(name, "wilhelmina") == 0 && hour == -23 && port == 50443) abort();
  return 0;
}
