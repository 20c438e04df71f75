/* An offset check that forgets the width of the field, so a read leaves the harness's buffer. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static volatile uint32_t sink;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t offset, field;
  if (size < 32) return 0;
  memcpy(&offset, data, 4);
  if (offset > size - 3) return 0;
  memcpy(&field, data + offset, 4);
  sink = field;
  return 0;
}
