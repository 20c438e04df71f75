// No new edge and no comparison with the input leads to these bugs.
#include <stdint.h>
#include <stdlib.h>

static volatile char sink;

// Each branch is harmless alone, and the overflow does not crash.
__attribute__((noinline)) static void combination(const uint8_t *data) {
  char *volatile table = calloc(16, 1);
  volatile int index = 0;
  if (data[0] & 1)
    index += 9;
  if (data[1] & 1)
    index += 9;
  sink = table[index];
  free(table);
}

__attribute__((noinline)) static void too_long(void) { abort(); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size > 1500)
    too_long();
  if (size >= 2)
    combination(data);
  return 0;
}
