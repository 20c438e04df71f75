// Lists the sections of a bundle, a made-up file format. It trusts a size.
//
//   file:    "BNDL", then sections
//   section: name (4 bytes), size (4), seal (4), then size bytes of text
//
// The seal is a checksum of the name and size, so random changes rarely pass it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct section {
  uint32_t name, size, seal;
};

static int is_sealed(const struct section *section) {
  return section->seal == (section->name ^ section->size ^ section->size >> 7 ^ 0x5ea1ed00);
}

static int print_section(FILE *file, const struct section *section) {
  // The largest size wraps to 0 here, and the text then overruns the buffer.
  char *text = malloc(section->size + 1);
  if (!text)
    return 0;
  size_t length = fread(text, 1, section->size, file);
  text[length] = 0;
  printf("%.4s: %s\n", (const char *)&section->name, text);
  free(text);
  return length == section->size;
}

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  char magic[4];
  if (!file || fread(magic, sizeof magic, 1, file) != 1 || memcmp(magic, "BNDL", 4) != 0) {
    fputs("usage: bundle FILE, where FILE is a bundle\n", stderr);
    return 1;
  }
  struct section section;
  while (fread(&section, sizeof section, 1, file) == 1) {
    if (!is_sealed(&section) || !print_section(file, &section)) {
      fputs("damaged section\n", stderr);
      return 1;
    }
  }
  fclose(file);
  return 0;
}
