// Two uses of uninitialised memory that no seed shows.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static volatile int sink;

// The optimiser would take scale to be 4 on both paths, and drop the test of the tag.
__attribute__((noinline)) static void behind_tag(const uint8_t *data) {
  int scale;
  uint32_t tag;
  memcpy(&tag, data, sizeof tag);
  if (tag != 0x9e3779b9) scale = 4;
  if (scale > 2) sink = 1;
}

// No edge tells a short input from a long one.
__attribute__((noinline)) static void same_path(const uint8_t *data, size_t size) {
  uint8_t *volatile header = malloc(16);
  memcpy(header, data, size % 16);
  if (header[6] != 0) sink = 2;
  free(header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 4) return 0;
  behind_tag(data);
  same_path(data, size);
  return 0;
}
