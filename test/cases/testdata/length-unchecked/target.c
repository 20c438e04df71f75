/* A string longer than the seed, in a zeroed buffer whose count of bytes read is ignored. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  char text[64] = {0};
  (void)!fread(text, 1, sizeof text - 1, stdin);
  if (strcmp(text, "a phrase much longer than the seed") == 0) abort();
  return 0;
}
