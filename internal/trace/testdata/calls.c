#include "observe.h"
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>

struct pair { uint64_t a, b; };
struct mixed { float x, y; uint8_t tag; };
struct small { uint64_t v[3]; };
struct large { uint32_t v[40]; };

NOINLINE struct pair swap(struct pair p) { return (struct pair){p.b, p.a + 1}; }
NOINLINE struct mixed mix(struct mixed m) { return (struct mixed){m.y, m.x + 1, m.tag ^ 5}; }
NOINLINE struct large shift(struct large l, struct small s) {
  l.v[39] = l.v[0] + s.v[2];
  return l;
}
NOINLINE unsigned __int128 twice(unsigned __int128 x) { return x + x; }
NOINLINE uint64_t many(uint8_t a, int16_t b, uint32_t c, uint64_t d, double e, int f, int g, int h, char i) {
  return a + 3 * b + 5 * c + 7 * d + (int64_t)e + (f ^ g) + h * 9ull + i;
}

NOINLINE uint64_t variadic(const char *kinds, ...) {
  va_list args, copy;
  va_start(args, kinds);
  va_copy(copy, args);
  uint64_t total = 0;
  for (; *kinds; kinds++) {
    total *= 31;
    if (*kinds == 'i') total += va_arg(copy, int);
    if (*kinds == 'l') total += va_arg(copy, uint64_t);
    if (*kinds == 'd') total += (int64_t)va_arg(copy, double);
    if (*kinds == 's') total += va_arg(copy, struct small).v[1];
  }
  va_end(copy);
  va_end(args);
  return total;
}

NOINLINE uint32_t last_hop(uint32_t x, int hops) { return x * 3 + hops; }
NOINLINE uint32_t hop(uint32_t x, int hops) {
  if (hops == 0) __attribute__((musttail)) return last_hop(x, hops);
  __attribute__((musttail)) return hop(x + hops, hops - 1);
}
static uint32_t (*volatile indirect)(uint32_t, int) = hop;

NOINLINE uint32_t deep(uint32_t x, int levels) { return levels ? deep(x, levels - 1) ^ sink : x + 1; }

static jmp_buf escape;
static uint32_t carried;
NOINLINE void leap(uint32_t x) {
  carried = x * 11;
  longjmp(escape, 1);
}

static void *work(void *slot) {
  for (int i = 0; i < 200; i++) *(volatile uint32_t *)slot = last_hop(*(uint32_t *)slot, i);
  return NULL;
}

static void run(void) {
  struct pair p = swap((struct pair){in.u64[0], in.u64[1]});
  OBSERVE(p.a), OBSERVE(p.b);
  struct mixed m = mix((struct mixed){in.s16[0], in.s16[1], in.u8[4]});
  OBSERVE((int)m.x), OBSERVE((int)m.y), OBSERVE(m.tag);
  struct small s = {{1, in.u64[2], in.u64[3]}};
  struct large l = shift((struct large){{in.u32[0], in.u32[1]}}, s);
  OBSERVE(l.v[39]), OBSERVE(l.v[1]);
  OBSERVE(twice(in.u128[0]) >> 60);
  OBSERVE(many(in.u8[0], in.s16[1], in.u32[1], in.u64[1], in.s32[4], 1, in.s32[5], in.s32[6], in.s8[31]));
  OBSERVE(variadic("idl", in.s32[0], (double)in.s32[1], in.u64[1]));
  OBSERVE(variadic("iiiiiilsi", 1, 2, 3, 4, in.s32[0], in.s32[1], in.u64[1], s, in.s32[7]));
  OBSERVE(variadic("dddddddddd", 1., 2., 3., 4., 5., 6., 7., (double)in.s16[0], 9., (double)in.s16[1]));
  OBSERVE(indirect(in.u32[0], 5)), OBSERVE(deep(in.u32[1], 1000));

  if (!setjmp(escape)) leap(in.u32[2]);
  OBSERVE(carried);

  uint32_t slots[4] = {in.u32[0], in.u32[1], in.u32[2], in.u32[3]};
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, &slots[i]);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < 4; i++) OBSERVE(slots[i]);

  fflush(stdout);
  if (fork() == 0) {
    OBSERVE(in.u32[4] * 77);
    exit(0);
  }
  wait(NULL);
  OBSERVE(in.u32[5] * 79);
}
