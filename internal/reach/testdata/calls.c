// Each from_ function leads to the check in some to_ functions, and not in others.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define TARGET(name) APART int to_##name(int x) { return x * 77 + __LINE__; }
typedef int function(int);
volatile int input;

TARGET(direct)
APART int middle(int x) { return x & 1 ? middle(input) ^ 1 : to_direct(x); }
APART int from_recursion(void) { return middle(input); }

TARGET(left)
TARGET(right)
function *volatile either;
APART int from_variable(void) { return either(input); }

TARGET(heap)
struct box { function *call; };
APART int from_heap(struct box *volatile box) { return box->call(input); }

TARGET(open_a)
TARGET(open_b)
TARGET(close_a)
TARGET(close_b)
const struct operations { const char *name; function *open, *close; } formats[] = {
    {"a", to_open_a, to_close_a}, {"b", to_open_b, to_close_b}};
APART int from_table(void) { return formats[input & 1].close(input); }

TARGET(integer)
volatile uintptr_t disguised;
APART int from_integer(void) { return ((function *)(disguised ^ 0x55))(input); }

TARGET(variadic)
APART int from_variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  return va_arg(list, function *)(count);
}

APART int to_compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
APART void from_qsort(int *numbers) { qsort(numbers, input, sizeof *numbers, to_compare); }

// These three are in foreign.c, which has no bitcode.
void keep(struct box *box);
int call_kept(int x);
function *give_back(void);
TARGET(escaped)
TARGET(named)
APART int from_foreign_call(void) { return call_kept(input); }
APART int from_foreign_result(void) { return give_back()(input); }

APART int from_nothing(void) { return puts(input ? "a" : "b"); }

int main(int argc, char **argv) {
  either = argc > 1 ? to_left : to_right;
  struct box *first = malloc(sizeof *first), *copy = calloc(2, sizeof *copy), kept = {to_escaped};
  first->call = to_heap;
  memcpy(copy, first, input);
  disguised = (uintptr_t)to_integer ^ 0x55;
  keep(&kept);
  from_qsort((int *)argv);
  return from_recursion() ^ from_variable() ^ from_heap(realloc(copy, input)) ^ from_table() ^ from_integer() ^
         from_variadic(input, to_variadic) ^ from_foreign_call() ^ from_foreign_result() ^ from_nothing();
}
