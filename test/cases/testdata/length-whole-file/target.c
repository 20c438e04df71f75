/* A file read whole after fseek and ftell, which has to become shorter. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  FILE *in = argc > 1 ? fopen64(argv[1], "rb") : NULL;
  if (!in || fseeko(in, 0, SEEK_END) != 0) return 1;
  size_t size = ftello(in);
  rewind(in);
  char *data = malloc(size + 1);
  if (!data || fread_unlocked(data, 1, size, in) != size) exit(1);
  uint32_t field = 0;
  if (size == 9 && memcmp(data, "SIZE", 4) == 0) memcpy(&field, data + 4, 4);
  free(data);
  if (field + (field >> 3) == 0x3123845du) abort();
  return 0;
}
