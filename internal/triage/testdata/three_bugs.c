// Reads records of a tag and a byte. Three of the tags have a bug.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline __attribute__((always_inline)) void fill(char *block, int length) {
  memset(block, 'x', length); // overruns
}

static int mean(int total, int count) {
  return total / count; // divides
}

int main(int argc, char **argv) {
  FILE *file = fopen(argv[1], "rb");
  int *volatile nowhere = NULL;
  int sum = 0, tag, value;
  while ((tag = getc(file)) != EOF && (value = getc(file)) != EOF) {
    if (tag == 'F') {
      char *block = malloc(16);
      fill(block, value);
      fwrite(block, 1, value > 0, stdout);
      free(block);
    } else if (tag == 'M') {
      sum ^= mean(1000, value - 'q');
    } else if (tag == 'P' && value > 'm') {
      *nowhere = value; // writes
    } else {
      sum ^= value;
    }
  }
  printf("%d\n", sum);
  return 0;
}
