// The first byte picks a kind of undefined behaviour, and a second byte of '!' sets it off.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noinline)) static

struct pair {
  int first, second;
};
struct wide {
  int first, second, rest[6];
};

static volatile int sink;
static void *volatile kept;
static struct pair some;

APART struct pair *find(int key) {
  if (key == '!') {
    sink++;
    return NULL;
  }
  return &some;
}

APART void load_flag(const bool *flag) {
  sink = *flag; // bool
}

APART void take_address(struct pair *pair) {
  kept = &pair->second; // address
}

APART void read_field(struct pair *pair) {
  sink = pair->second; // dereference
}

APART void read_early(struct pair *pair) {
  int value = pair->first; // early
  if (pair)
    sink = value;
}

APART void make_row(int length) {
  char row[length]; // row
  kept = row;
}

APART void fill_row(int length) {
  char row[length]; // filled row
  kept = row;
  *(volatile char *)kept = 1;
}

APART void too_small(void) {
  struct pair small = {sink, sink};
  struct wide *wide = (struct wide *)&small;
  sink = wide->first; // small
  sink = wide->second;
}

APART void overrun(void) {
  struct wide *wide = malloc(sizeof(struct pair));
  kept = wide;
  wide->first = 1;
  wide->rest[1] = 1; // overrun
}

__attribute__((returns_nonnull)) APART void *promise(int key) {
  if (key == '?')
    return &some;
  return find(key); // promise
}

APART void pick(int key) {
  if (key == '!')
    __builtin_unreachable(); // unreachable
  sink = key;
}

APART void takes_int(int value) { sink = value; }
APART void takes_long(long value) { sink = (int)value; }

APART void call(int key) {
  static void (*const table[])(int) = {takes_int, (void (*)(int))takes_long};
  table[key & 1](0); // call
}

// Nothing may be read before code that the program has made itself.
APART void call_generated(void) {
  char *pages = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
  pages[4096] = (char)0xc3;
  ((void (*)(void))(pages + 4096))();
  munmap(pages, 8192);
}

__attribute__((no_sanitize("builtin"))) APART void excused(unsigned bits) {
  sink = __builtin_clz(bits);
}

__attribute__((nonnull)) APART void keep(void *pointer) { kept = pointer; }

// These are checked only on request.
APART void optional(int which, int key) {
  static _Alignas(8) char bytes[16];
  int distance = key - '!';
  switch (which) {
  case 'A':
    kept = bytes + (key & 1);
    sink = *(int *)kept; // alignment
    break;
  case 'C':
    sink = (int)(1e10 / (distance * distance * 1000 + 1)); // cast
    break;
  case 'D':
    sink = 1.5f / (float)distance > 0; // division
    break;
  case 'K':
    keep(find(key)); // argument
    break;
  case 'N': {
    void *_Nonnull sure = find(key); // assignment
    kept = sure;
    break;
  }
  case 'P':
    kept = (char *)find(key) + 1; // arithmetic
    break;
  case 'S': {
    unsigned size = distance - 1; // sign
    sink = size > 7;
    break;
  }
  case 'T': {
    unsigned char byte = 256 - distance; // truncation
    sink = byte;
    break;
  }
  case 'U':
    sink = 0x80000000u << (key & 1) > 0; // shift
    break;
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2)
    return 0;
  int key = data[1];
  switch (data[0]) {
  case 'a':
    take_address(find(key));
    break;
  case 'b':
    load_flag((const bool *)&(uint8_t){key % 34 / 33 * 2});
    break;
  case 'c':
    call(key);
    break;
  case 'd':
    read_field(find(key));
    break;
  case 'e':
    read_early(find(key));
    break;
  case 'f':
    fill_row(key ^ '!');
    break;
  case 'g':
    call_generated();
    excused(key ^ '!');
    break;
  case 'o':
    if (key == '!')
      overrun();
    break;
  case 'p':
    kept = promise(key);
    break;
  case 'r':
    make_row(key ^ '!');
    break;
  case 's':
    if (key == '!')
      too_small();
    break;
  case 'u':
    pick(key);
    break;
  case 'z':
    sink = __builtin_ctz(key ^ '!'); // zero
    break;
  default:
    optional(data[0], key);
  }
  return 0;
}
