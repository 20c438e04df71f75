// Symbols of every kind that must still find each other across partitions.
#include <stdio.h>

static int counter = 1;
static thread_local int local = 2;
static struct Early {
  Early() { counter += 10; }
} early;
template <int N> int twice(int x) {
  static int calls;
  return 2 * x + N + calls++;
}
struct Base {
  virtual int value() { return local++; }
};
extern "C" int original(int x) { return x + counter++; }
extern "C" int renamed(int) __attribute__((alias("original")));
static int jump(int i) {
  static void *const places[] = {&&zero, &&one};
  goto *places[i];
zero:
  return 100;
one:
  return 200;
}
static void raise(int x) { throw x; }

int main() {
  Base base, *volatile pointer = &base;
  try {
    raise(renamed(twice<1>(jump(1))));
  } catch (int x) {
    printf("%d %d %d\n", x, twice<1>(counter), pointer->value());
  }
}
