/* Arithmetic that joins numbers from one scanf. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int a;
  unsigned b;
  short c;
  if (scanf("%9d %9u %5hd", &a, &b, &c) != 3) return 1;
  if (a + (a >> 5) != 765432198 + (765432198 >> 5)) return 0;
  if (b * 5 - a == 918273645u * 5 - 765432198 && c * 3 == 77331) abort();
  return 0;
}
