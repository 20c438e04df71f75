// Its loop count depends on earlier runs, and not on the input.
#include <stddef.h>
#include <stdint.h>

static volatile int sink;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const int turns[] = {3, 6, 12, 24, 48, 200};
  static unsigned runs;
  for (int left = turns[runs++ % 6]; left > 0; left--)
    sink = left;
  return 0;
}
