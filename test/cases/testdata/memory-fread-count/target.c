/* A count that lets fread write past a heap block for only a few inputs. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  uint32_t stored;
  FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!in || fread(&stored, 4, 1, in) != 1) return 1;
  char *volatile record = malloc(39);
  if (!record) return 1;
  printf("%zu\n", fread(record, 1, (stored ^ 0x63aa1c58) / 107374182, in));
  free(record);
  return 0;
}
