// Failures that a short campaign could leave behind: a quiet overread, and a
// loop that never ends, and an input that fails when it runs twice. Inputs
// that start with 's' are slow, and end.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;

// Only the sanitize program checks what gmtime reads.
__attribute__((noinline)) static void overread(int index) {
  time_t *volatile block = calloc(9, sizeof *block);
  sink = !gmtime(block + index);
  free(block);
}

__attribute__((noinline)) static void spin(int step) {
  for (int at = 0; at < 9; at += step)
    sink = at;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 3)
    return 0;
  if (data[0] == 's')
    usleep(20000);
  static int once;
  if (data[0] == 'o' && once++)
    abort();
  if (data[0] == 'l')
    spin(data[1] & 1);
  else
    overread(data[2] % 10);
  return 0;
}
