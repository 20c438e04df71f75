/* A word that scanf reads without a width. */
#include <stdio.h>

int main(void) {
  char word[24];
  return scanf("name %s", word) != 1 || puts(word) < 0;
}
