/* Input that travels as the value of longjmp. */
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

static sigjmp_buf back;

__attribute__((noinline)) static void fail(int code) { siglongjmp(back, code); }

int main(void) {
  static uint32_t word[2];
  if (read(0, word, sizeof word) != sizeof word) return 1;
  switch (sigsetjmp(back, 1)) {
  case 0: fail(MIX(word[0]) >> 1); break;
  case 0x2badbeef: if (MIX(word[1]) == MIX(0x10adedu)) abort();
  }
  return 0;
}
