/* What the tracer need not follow, but must build and run unchanged. */
#define _GNU_SOURCE
#include "observe.h"
#include <complex.h>
#include <immintrin.h>
#include <math.h>
#include <signal.h>
#include <ucontext.h>

typedef uint8_t huge __attribute__((vector_size(256)));
typedef _Bool flags __attribute__((ext_vector_type(12)));
typedef uint32_t triple __attribute__((ext_vector_type(3)));
struct empty {};

NOINLINE huge add_huge(huge a, struct empty nothing, huge b) { return a + b; }
NOINLINE unsigned _BitInt(128) square(unsigned _BitInt(100) x) { return (unsigned _BitInt(128))x * x; }
NOINLINE long double halve(long double x) { return x / 2; }
NOINLINE __float128 third(__float128 x) { return x / 3; }
NOINLINE double complex turn(double complex z) { return z * z; }
__attribute__((naked)) int bare(int x) { __asm__("lea 1(%rdi), %eax; ret"); }

static int doubled(int x) { return 2 * x; }
static void *resolve(void) { return doubled; }
int resolved(int) __attribute__((ifunc("resolve")));

NOINLINE int jumps(int x) {
  static void *const targets[] = {&&even, &&odd};
  __asm__ goto("test $2, %0; jnz %l[out]" : "+r"(x) : : "cc" : out);
  goto *targets[x & 1];
even:
  return x + 10;
odd:
  return x + 20;
out:
  return x + 30;
}

__attribute__((target("avx2,fma,bmi2,sse4.2"))) static void extensions(void) {
  int table[8] = {1, 2, 3, 4, 5, 6, 7, 8}, stored[8];
  __m256i all = _mm256_loadu_si256((void *)&in), index = _mm256_and_si256(all, _mm256_set1_epi32(7));
  memcpy(stored, &in, sizeof stored);
  _mm256_maskstore_epi32(stored, all, _mm256_i32gather_epi32(table, index, 4));
  OBSERVE(stored[0] + stored[5]), OBSERVE(_mm256_movemask_epi8(_mm256_maskload_epi32(stored, all)));
  OBSERVE(_pext_u64(in.u64[0], in.u64[1])), OBSERVE(_mm_crc32_u32(1, in.u32[2]));
  OBSERVE((int64_t)(in.s32[0] / 3.0 * in.s16[3] + in.s32[2])), OBSERVE((int64_t)fma(in.s16[0], in.s16[1], 0.5));
}

static volatile uint32_t handled;
static void handle(int signal) { handled = in.u32[1] + signal; }

static ucontext_t outer, inner;
static void coroutine(void) {
  for (volatile uint32_t sum = in.u32[0];; sum += in.u8[5]) {
    handled = sum;
    swapcontext(&inner, &outer);
  }
}

static void run(void) {
  huge a = {in.u8[0], in.u8[1]};
  OBSERVE(add_huge(a, (struct empty){}, a)[in.u8[2]]);
  flags bits = {in.u8[0] & 1, in.u8[1] & 1, 1};
  volatile flags kept = ~bits;
  OBSERVE(kept[1]);
  volatile triple t = {in.u32[0], in.u32[1], in.u32[2]};
  OBSERVE((t.zyx * t).x);
  volatile unsigned _BitInt(300) wide = in.u64[0];
  OBSERVE(wide * wide * wide >> 130), OBSERVE(square(in.u128[0]) >> 64);
  OBSERVE((int64_t)halve(in.s32[0])), OBSERVE((int64_t)third(in.s32[1]));
  OBSERVE((int)(float)((_Float16)in.s8[0] * 2)), OBSERVE((int64_t)fmod(in.s32[0], 7.5));
  OBSERVE((int64_t)cimag(turn(in.s16[0] + in.s16[1] * I)));
  OBSERVE(bare(in.u16[0])), OBSERVE(resolved(in.u16[1])), OBSERVE(jumps(in.u16[2]));
  /* The thread's control block starts with its own address. */
  OBSERVE(*(volatile uint64_t __seg_fs *)(uintptr_t)(in.u8[0] & sink) != 0);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    extensions();

  signal(SIGUSR1, handle);
  raise(SIGUSR1);
  OBSERVE(handled);
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  makecontext(&inner, coroutine, 0);
  for (int i = 0; i < 3; i++)
    swapcontext(&outer, &inner), OBSERVE(handled);
}
