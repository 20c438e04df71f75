// A harness whose first byte picks a misuse of memory, and whose second steers it.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline)) static

static volatile int sink, armed;
static char north[12], south[12];
static int grid[6];

APART void *grab(size_t bytes) { return malloc(bytes); }
APART void drop(void *block) { free(block); }
APART void paint(char *to, size_t length) {
  memset(to, 1, length);
  sink = to[0];
}

APART void heap_one(int n) { paint(grab(8), n); }
APART void heap_two(int n) { paint(grab(8), n); }
static void stack_one(int n) {
  char line[8];
  paint(line, n);
}
static void stack_two(int n) {
  char line[8];
  paint(line, n);
}

APART void two_objects(int which) {
  volatile char *keys = grab(4), *values = grab(4);
  if (which & 1)
    keys[4] = 1;
  if (which & 2)
    sink = keys[5];
  if (which & 4)
    values[4] = 1;
}

APART void two_lines(int at) {
  if (at & 1)
    grid[at] = 1;
  else
    sink = grid[at];
}

APART void own_buffer(int depth) {
  volatile char *name = grab(4);
  if (depth)
    own_buffer(depth - 1);
  name[4] = 0;
}

APART void stale(const uint8_t *data) {
  volatile int *item = grab(16);
  if (data[1] & 8)
    drop((void *)item); // frees
  if (data[1] & 1)
    sink = item[0];
  if (data[1] & 2)
    sink = item[3];
  if (data[2] == 'z')
    sink = 2;
}

APART void rows(uint32_t count) {
  uint32_t size = count * 12; // sizes
  volatile uint32_t *table = size < 1 << 24 ? malloc(size) : NULL;
  for (uint32_t i = 0; table && i < count && i < 40; i++)
    table[3 * i] = i;
  free((void *)table);
}

APART void hashed(uint32_t key) {
  volatile char *slots = grab(256);
  slots[key * 2654435761u >> 24] = 1;
  drop((void *)slots);
}

APART void trailer(uint32_t length) {
  volatile char *text = grab(8);
  for (uint32_t i = 0; length <= 8 && i < length - 2; i++) // bounds
    text[i] = 0;
  drop((void *)text);
}

// The C library hands out the block that was freed last, and ASan another.
APART void recycled(int mark) {
  volatile int *first = grab(200);
  first[20] = mark;
  drop((void *)first);
  volatile int *second = grab(200);
  if (second[20] == 'x')
    __builtin_trap(); // traps
  drop((void *)second);
}

static int read_pair(const volatile uint8_t *at) { return at[0] | at[1] << 8; }

APART void read_width(const volatile uint8_t *record, int which) {
  if (which & 1)
    sink = read_pair(record + 8);
  if (which & 2)
    sink = record[10];
}

APART void read_height(const volatile uint8_t *record) {
  sink = 3;
  sink = read_pair(record + 12);
}

// Only ASan sees the use of a session that an earlier input closed.
APART void serve(int request) {
  static volatile char *session;
  static int open;
  if (request == 'o') {
    session = grab(8);
    open = 1;
  } else if (request == 'c' && open) {
    drop((void *)session);
    open = 0;
  } else if (request == 'r' && session) {
    sink = session[0]; // closed
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t number;
  if (size < 5)
    return 0;
  memcpy(&number, data + 1, 4);
  int n = data[1];
  switch (data[0]) {
  case 'a':
    heap_one(n);
    break;
  case 'b':
    heap_two(n);
    break;
  case 'c':
    stack_one(n);
    break;
  case 'd':
    stack_two(n);
    break;
  case 'e':
    paint(north, n);
    break;
  case 'f':
    paint(south, n);
    break;
  case 'g':
    two_objects(n);
    break;
  case 'h':
    two_lines(n);
    break;
  case 'i':
    own_buffer(n);
    break;
  case 'j':
    own_buffer(0);
    sink = 1;
    break;
  case 'k':
    stale(data);
    break;
  case 'l':
    rows(number);
    break;
  case 'm':
    hashed(number);
    break;
  case 'n':
    trailer(number);
    break;
  case 'o':
    recycled(n);
    break;
  case 'p':
    armed = n == '+';
    break;
  case 'R': {
    uint8_t *record = grab(8);
    if (n)
      read_width(record, n);
    else
      read_height(record);
    break;
  }
  case 'S':
    serve(n);
    break;
  case 'q':
#ifndef FIXED
    if (armed)
      abort(); // fires
#endif
    break;
  }
  return 0;
}
