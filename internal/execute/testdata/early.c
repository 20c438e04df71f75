// Never reaches main.
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void complain(void) {
  fputs("no configuration file\n", stderr);
  exit(3);
}

int main(void) { return 0; }
