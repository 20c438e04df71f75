// AFL++'s own style of harness. Only a solver gets through the gate, and only
// from a seed with the right name, which fnmatch hides from it.
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

__AFL_FUZZ_INIT();

static volatile int sink;

void behind_the_gate(uint8_t byte) {
  sink = 1;
  if (byte & 0x80)
    abort();
}

int main(void) {
  __AFL_INIT();
  const uint8_t *input = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(1000)) {
    uint32_t words[2];
    if (__AFL_FUZZ_TESTCASE_LEN < 18 || fnmatch("greyhound*", (const char *)input, 0) != 0)
      continue;
    memcpy(words, input + 9, sizeof words);
    if ((uint64_t)words[0] * 3 + ((uint64_t)words[1] << 20) == 0x9876543210abc)
      behind_the_gate(input[17]);
  }
}
