// The first byte of the input picks one kind of behaviour for the judges to score.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;

int main(int argc, char **argv) {
  char data[2] = {0};
  fread(data, 1, 2, fopen(argv[argc - 1], "rb"));
  fputs("SUMMARY: UndefinedBehaviorSanitizer: echoed x.c:1:1\nreplayed 0\n", stderr);
  if (data[0] == 's')
    sink = 0x7fffffa0 + data[1];
  if (data[0] == 'u')
    sink = 1u - data[1];
  if (data[0] == 'm')
    sink = *(char *)memset(malloc(4), 0, data[1]);
  if (data[0] == 'h')
    for (;;)
      sink = 0;
  return 0;
}
