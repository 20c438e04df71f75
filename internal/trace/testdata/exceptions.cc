#include "observe.h"

struct Failure { uint32_t code; };
struct Guard {
  uint32_t value;
  ~Guard() { OBSERVE(value + 1); }
};
struct Shape { virtual uint64_t area() const = 0; };
struct Square : Shape {
  uint32_t side;
  NOINLINE uint64_t area() const override { return uint64_t(side) * side; }
};

NOINLINE uint32_t may_throw(uint32_t x, bool fail) {
  Guard guard{x};
  if (fail) throw Failure{x * 5};
  return x ^ 9;
}

static void run() {
  for (volatile int round = 0; round < 2; round = round + 1) {
    uint32_t kept = in.u32[1] * 7;
    try {
      OBSERVE(may_throw(in.u32[0], round));
    } catch (const Failure &failure) {
      OBSERVE(failure.code + kept);
    }
  }
  Square square;
  square.side = in.u32[2];
  Shape *volatile shape = &square;
  OBSERVE(shape->area());
}
