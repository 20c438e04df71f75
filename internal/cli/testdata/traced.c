#include <stdio.h>

char seen[128];

int main(void) {
  unsigned char in[3];
  if (fread(in, 1, sizeof in, stdin) != sizeof in)
    return 1;
  int opaque = in[1];
  __asm__ volatile("incl %0" : "+r"(opaque));
  if (in[0] == 42)
    puts("found");
  ((volatile char *)seen)[in[2]] = 1;
  return 0;
}
