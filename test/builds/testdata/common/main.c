#include "lib.h"
#include <stdio.h>
int main(void) {
  printf("%d\n", scale(getchar()));
  return 0;
}
