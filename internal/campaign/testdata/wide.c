// A thousand branches on the input, and no bug.
#include <stddef.h>
#include <stdint.h>

static volatile int sink;

#define ONE(n)                                                                                     \
  if (data[(n) % 24] == (n) / 24)                                                                  \
    sink = (n);
#define FOUR(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3)
#define X16(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12)
#define X64(n) X16(n) X16(n + 16) X16(n + 32) X16(n + 48)
#define X256(n) X64(n) X64(n + 64) X64(n + 128) X64(n + 192)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size >= 24) {
    X256(0) X256(256) X256(512) X256(768)
  }
  return 0;
}
