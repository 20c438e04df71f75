/* Small formats, of which the first byte chooses one. The status is 0 if the input is well formed.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t data[1 << 17], copy[1 << 17];
static size_t size;
static volatile unsigned sink;

static unsigned big16(const uint8_t *p) { return p[0] << 8 | p[1]; }

/* A tag and a big-endian length. A G holds other records, and an S a string. */
static int nested(const uint8_t *p, const uint8_t *end) {
  while (p != end) {
    if (end - p < 3)
      return 1;
    unsigned tag = p[0], length = big16(p + 1);
    p += 3;
    if (length > (size_t)(end - p))
      return 1;
    if (tag == 'S')
      sink = *(volatile uint8_t *)memcpy(copy, p, length);
    else if (tag == 'G' ? nested(p, p + length) : tag != 'X')
      return 1;
    p += length;
  }
  return 0;
}

/* A tag and a length, read from the stream. An R counts pairs, and a K is skipped. */
static int chunks(FILE *file) {
  fseek(file, 1, SEEK_SET);
  for (int tag; (tag = getc(file)) != '.';) {
    uint32_t length;
    if (fread(&length, 4, 1, file) != 1 || length > sizeof copy / 2)
      return 1;
    if (tag == 'K')
      fseek(file, length, SEEK_CUR);
    else if (tag != 'R' || fread(copy, 2, length, file) != length)
      return 1;
  }
  return 0;
}

/* The offset of a trailer, and a count of items. */
static int table(void) {
  uint16_t offset;
  memcpy(&offset, data + 1, 2);
  if (size < 4 || offset >= size || data[offset] != 'T')
    return 1;
  unsigned count = data[3];
  for (unsigned i = 0; i < count; i++)
    if (data[4 + 3 * i] != '<' || data[6 + 3 * i] != '>')
      return 1;
  return 0;
}

/* Strings after their lengths, in LEB128 or in decimal with a colon. */
static int strings(int decimal) {
  for (size_t at = 1; data[at] != '.';) {
    size_t length = 0;
    if (decimal) {
      char *end;
      length = strtoul((char *)data + at, &end, 10);
      if (*end != ':')
        return 1;
      at = end + 1 - (char *)data;
    } else {
      unsigned shift = 0;
      do
        length |= (size_t)(data[at] & 0x7f) << shift, shift += 7;
      while (data[at++] & 0x80 && shift < 28);
    }
    if (length >= size - at || at >= size)
      return 1;
    sink = *(volatile uint8_t *)memcpy(copy, data + at, length);
    at += length;
  }
  return 0;
}

static int words(void) {
  char *name = strchr((char *)data, '=');
  if (!name)
    return 1;
  strcpy((char *)copy, name + 1);
  char *number = strchr(name, ' ');
  return !number || atoi(number + 1) != 42;
}

int main(int argc, char **argv) {
  FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!file)
    return 2;
  size = fread(data, 1, sizeof data - 1, file);
  switch (data[0]) {
  case 'n':
    return nested(data + 1, data + size);
  case 'c':
    return chunks(file);
  case 't':
    return table();
  case 'l':
  case 'd':
    return strings(data[0] == 'd');
  default:
    return words();
  }
}
