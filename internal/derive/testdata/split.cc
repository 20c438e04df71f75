// Symbols of every kind that must still find each other across pieces.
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
void mentions_but_never_uses() { (void)&local; }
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

// A set that the linker gathers, in this order.
#define MEMBER(n) __attribute__((used, section("members"))) static const char *const member##n = #n;
MEMBER(1) MEMBER(2) MEMBER(3)
extern "C" const char *const __start_members[], *const __stop_members[];

#ifdef ASSEMBLY
asm(".text; by_hand: jmp _ZL4jumpi");
extern "C" int by_hand(int);
__attribute__((used)) static int (*const kept)(int) = jump;
#define jump by_hand
#endif

int main() {
  Base base, *volatile pointer = &base;
  try {
    raise(renamed(twice<1>(jump(1))));
  } catch (int x) {
    printf("%d %d %d \"@x; !1\" ", x, twice<1>(counter), pointer->value());
  }
  for (const char *const *member = __start_members; member < __stop_members; member++)
    fputs(*member, stdout);
  puts("");
}
