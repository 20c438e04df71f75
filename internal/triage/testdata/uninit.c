// The first byte of the input picks a case. Each bug's line ends in its letter.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct pair {
  int first, second;
};
struct padded {
  char tag;
  long value;
};
struct flags {
  unsigned low : 3, high : 5;
};
struct large {
  long fields[8];
};

static volatile int sink;
static struct pair *early, *kept;
int total, table[8];
static int length_within(const char *text, size_t most);

APART static void *keep(void *pointer) {
  __asm__ volatile("" : "+r"(pointer) : : "memory");
  return pointer;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  early = malloc(sizeof *early);
  return 0;
}

APART static void use_again(const struct pair *pair) {
  if (pair->second > 7) sink = 2;
}

APART static void use_copy(struct large copy) {
  if (copy.fields[5]) sink = 1; // v
}

APART static int ignore(int unused, int used) { return used; }

static int by_value(const void *a, const void *b) {
  const struct padded *left = a, *right = b;
  if (left->value < right->value) return -1;
  return left->value > right->value;
}

static void bugs(const uint8_t *data, size_t size) {
  struct pair *pair = keep(malloc(sizeof *pair));
  switch (data[0]) {
  case 'h':
    pair->first = 1;
    if (size > 2 && data[1] != '!') pair->second = data[2];
    if (pair->second == 42) sink = 1; // h
    use_again(pair);
    break;
  case 's': {
    int level;
    if (size > 4) level = data[4];
    if (level == 42) sink = 1; // s
    break;
  }
  case 'r': {
    char *text = realloc(keep(calloc(4, 1)), 12);
    if (text[3]) sink = 1;
    if (text[5]) sink = 2; // r
    free(text);
    break;
  }
  case 'a':
    total = pair->first * 3 + data[0];
    keep(&total);
    sink = table[total & 7]; // a
    total = 0;
    break;
  case 'b': {
    struct flags flags;
    flags.low = 1;
    keep(&flags);
    if (flags.low) sink = 1;
    if (flags.high) sink = 2; // b
    break;
  }
  case 'w': {
    struct padded record;
    record.tag = 1;
    record.value = 2;
    sink = write(1, &record, sizeof record); // w
    break;
  }
  case 'l': {
    char name[16];
    memcpy(name, "name", 4);
    sink = strlen(keep(name)); // l
    break;
  }
  case 'p':
    printf("%s %f %d\n", "", 1.0, pair->first); // p
    break;
  case 'v': {
    struct large large;
    memset(&large, 0, 5 * sizeof(long));
    use_copy(*(struct large *)keep(&large));
    break;
  }
  case 'n': {
    int width, height;
    sscanf(size > 8 ? "1 2" : "1", "%d %d", &width, &height);
    if (width) sink = 1;
    if (height) sink = 2; // n
    break;
  }
  case 'e':
    if (early->first) sink = 1; // e
    break;
  case '2':
    if (pair->first) sink = 1; // 1
    if (size > 1 && pair->second) sink = 2; // 2
    break;
  case 'm':
    pair->first = 0x01010101;
    sink = length_within(keep(pair), size + 3);
    break;
  case 'K':
    kept = malloc(sizeof *kept);
    break;
  case 'k':
    if (kept && kept->first) sink = 1; // k
    break;
  }
  free(pair);
}

// The rest of the input reaches memory through the C library, which leaves the shadow alone.
static void correct(const uint8_t *data, size_t size) {
  char text[64], copy[64], one;
  int length = snprintf(text, sizeof text, "%.*s", (int)size, data), sum = 0;
  for (int i = 0; i < length && i < 63; i++) {
    char letter;
    sscanf(text + i, "%c", &letter);
    if (letter == 'q') sink = 1;
    sum += letter;
  }
  strcpy(copy, text);
  if (sum == 1000 || copy[strlen(copy) - 1] == 'x') sink = 2;

  struct padded items[3], *moved = malloc(sizeof items);
  for (int i = 0; i < 3; i++) {
    items[i].tag = 1;
    items[i].value = data[0] % (i + 2);
  }
  memcpy(moved, items, sizeof items);
  qsort(moved, 3, sizeof *moved, by_value);
  if (moved[0].tag) sink = 3;
  free(moved);

  struct pair unset, other;
  other = *(struct pair *)keep(&unset);
  other.first = other.second + 1;
  if (ignore(other.second, 1)) sink = 4;
  sscanf("0", "%d", &other.first);
  if (other.first) sink = 5;

  unsigned char noise[4096];
  if (getrandom(noise, sizeof noise, 0) == sizeof noise && getrandom(&one, 1, 0) == 1)
    for (size_t i = 0; i < sizeof noise; i++)
      if (noise[i] == (time(NULL) + (uintptr_t)noise + one) % 256) sink = 6;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size && data[0] == 'o') {
    char before[8], unset[64], after[8];
    memset(before, 0, sizeof before);
    memset(after, 0, sizeof after);
    keep(unset);
    for (size_t i = 0; i < 8 + size; i++)
      if (((char *)keep(before))[i] == 1 || ((char *)keep(after))[i] == 1) sink = 1;
  } else if (size && data[0] == 'c') {
    correct(data, size);
  } else if (size) {
    bugs(data, size);
  }
  return 0;
}

// The loop ends at the limit whatever the byte there, and optimised code makes no branch of it.
static int length_within(const char *text, size_t most) {
  size_t length = 0;
  while (text[length] && length < most) length++; // m
  return length;
}
