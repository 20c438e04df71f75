// The input is a case's name, a space and a digit. With 0 the case is correct, and with 1
// it misuses memory by one byte, or by one step.
#include <stdint.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile long sink;
static volatile size_t thirteen = 13;

APART static void peek(const char *at) { sink = *(const volatile char *)at; }
APART static void poke(char *at) { *(volatile char *)at = 1; }
APART static char *pick(int which, char *first, char *second) {
  char *volatile both[] = {first, second};
  return both[which];
}

static struct {
  const char *name;
  void (*run)(int bad);
} cases[99];
static int case_count;

#define CASE(id)                                                                                   \
  static void try_##id(int bad);                                                                   \
  __attribute__((constructor)) static void add_##id(void) {                                        \
    cases[case_count].name = #id, cases[case_count++].run = try_##id;                              \
  }                                                                                                \
  static void try_##id(int bad)

static void try_case(const uint8_t *data, size_t size) {
  for (int i = 0; i < case_count; i++)
    if (size == strlen(cases[i].name) + 2 && memcmp(data, cases[i].name, size - 2) == 0)
      cases[i].run(data[size - 1] == '1');
}
