/* A trailer at the end of a file whose size must equal a header field. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(int argc, char **argv) {
  FILE *in = argc > 1 ? fopen(argv[1], "rb") : NULL;
  uint32_t declared, trailer;
  if (!in || fread(&declared, 4, 1, in) != 1 || fseek(in, 0, SEEK_END)) return 1;
  long size = ftell(in);
  if (size < 300 || size != declared) return 0;
  if (fseek(in, -4, SEEK_END) || fread(&trailer, 4, 1, in) != 1) return 1;
  if (MIX(trailer) == MIX(0x454e4421u)) abort();
  return 0;
}
