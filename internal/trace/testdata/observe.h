/* Programs that include this read 32 bytes, take no branch on them, and observe
 * values. Each is printed, and switched on so that the trace holds its node. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static union {
  uint8_t u8[32];
  uint16_t u16[16];
  uint32_t u32[8];
  uint64_t u64[4];
  int8_t s8[32];
  int16_t s16[16];
  int32_t s32[8];
  int64_t s64[4];
  unsigned __int128 u128[2];
} in;

static volatile int sink;
static volatile uint64_t salt;

NOINLINE static void observe(int line, uint64_t value) {
  /* The salt keeps equal values from being taken for repeats. */
  value ^= salt = salt + 1;
  switch (value) {
  case 0x123456789abcdef1: sink = 1; break;
  case 0x223456789abcdef7: sink++; break;
  case 0x923456789abcdef3: sink--; break;
  }
  printf("%d %llu\n", line, (unsigned long long)value);
}
#define OBSERVE(value) observe(__LINE__, (uint64_t)(value))

static void run(void);

int main(void) {
  if (read(0, &in, sizeof in) < 0)
    return 1;
  run();
  return 0;
}
