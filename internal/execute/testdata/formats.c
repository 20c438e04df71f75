// Compares the fuzz program's printf family with the C library's, on formats that
// it makes up. It exits with 0 if they agree, and prints the first that differs.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PICK(list) list[(size_t)rand() % (sizeof list / sizeof *list)]

static const char *const flags[] = {"", "", "", "0", "-", "#", "+", " "};
static const char *const widths[] = {"", "", "1", "2", "7", "24", "300"};
static const char *const precisions[] = {"", "", "", ".", ".0", ".1", ".3", ".25"};
static const char *const lengths[] = {"", "", "h", "hh", "l", "ll", "z", "j", "t"};
static const char *const texts[] = {"", "a", "greyhound", "caf\xc3\xa9 %d", NULL};
static const long numbers[] = {0,     1,         -1,        8,          127,       128,      255,
                               65536, INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN};
static const int stars[] = {0, 1, 5, -5, -1, 30};
static const size_t limits[] = {0, 1, 2, 9, 40, 400};

static FILE *ours, *theirs;

// asprintf has no stand-in, so it is the reference.
#define AGREE(...)                                                                                 \
  ({                                                                                               \
    char *want, whole[1000], part[400] = "";                                                       \
    int size = asprintf(&want, __VA_ARGS__);                                                       \
    size_t limit = PICK(limits), kept = limit > (size_t)size ? (size_t)size : limit - !!limit;     \
    fwrite(want, 1, (size_t)size, theirs);                                                         \
    int same = fprintf(ours, __VA_ARGS__) == size && sprintf(whole, __VA_ARGS__) == size &&        \
               !memcmp(whole, want, (size_t)size + 1) &&                                           \
               snprintf(part, limit, __VA_ARGS__) == size && !memcmp(part, want, kept) &&          \
               !part[kept];                                                                        \
    free(want);                                                                                    \
    same;                                                                                          \
  })

static int agree_on_one(char *format) {
  char letter = PICK("diuxXocsp%f");
  int is_integer = letter && strchr("diuxXo", letter), starred = rand() % 4 == 0;
  char *end = stpcpy(stpcpy(stpcpy(format, "<%"), PICK(flags)), PICK(flags));
  end = starred ? stpcpy(end, "*.*") : stpcpy(stpcpy(end, PICK(widths)), PICK(precisions));
  end = stpcpy(end, is_integer ? PICK(lengths) : "");
  *end++ = letter ? letter : 'd';
  strcpy(end, letter == '%' ? ">" : ">%%%d");
  long value = letter == 's' ? (long)PICK(texts)
               : rand() % 2  ? PICK(numbers)
                             : random() << rand() % 32;
  int width = PICK(stars), precision = PICK(stars);
  if (letter == 'f')
    return starred ? AGREE(format, width, precision, 2.5, 7) : AGREE(format, 2.5, 7);
  return starred ? AGREE(format, width, precision, value, 7) : AGREE(format, value, 7);
}

int main(void) {
  ours = tmpfile(), theirs = tmpfile();
  char format[40];
  for (int i = 0; i < 100000; i++)
    if (!agree_on_one(format))
      return puts(format), 1;
  rewind(ours), rewind(theirs);
  for (int byte = 0; byte != EOF;)
    if ((byte = getc(ours)) != getc(theirs))
      return puts("the streams differ"), 1;
  return 0;
}
