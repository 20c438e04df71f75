/* Probes of libc. They are built without builtins, so that each call is a call. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <wchar.h>

#include "probe.h"

#define WORDS "one two;one,Three;;four:"

TEXT(strlen, WORDS) { return strlen(text); }
TEXT(strnlen, WORDS) { return strnlen(text, 9); }
TEXT(strchr, WORDS) { return offset(strchr(text, ';'), text); }
TEXT(strchr_nul, WORDS) { return offset(strchr(text, 0), text); }
TEXT(strchr_list, WORDS) {
  const char *list = "eno; ";
  return offset(strchr(list, text[0]), list);
}
TEXT(strchrnul, WORDS) { return offset(strchrnul(text, ','), text); }
TEXT(strrchr, WORDS) { return offset(strrchr(text, 'o'), text); }
TEXT(memchr, WORDS) { return offset(memchr(text, 'T', 20), text); }
TEXT(rawmemchr, WORDS) { return offset(rawmemchr(text, 0), text); }
TEXT(memrchr, WORDS) { return offset(memrchr(text, ';', 20), text); }
TEXT(strstr, WORDS) { return offset(strstr(text + 1, "ne"), text); }
TEXT(strcasestr, WORDS) { return offset(strcasestr(text, "tH"), text); }
TEXT(memmem, WORDS) { return offset(memmem(text, SIZE, ";one,Three", 10), text); }
TEXT(strspn, WORDS) { return strspn(text, "netwo "); }
TEXT(strcspn, WORDS) { return strcspn(text, ",;"); }
TEXT(strpbrk, WORDS) { return offset(strpbrk(text, ",:"), text); }
TEXT(strtok, WORDS) {
  char *first = strtok(text, ";"), *second = strtok(NULL, ";,");
  return join(join(offset(first, text), offset(second, text)), sum(text, SIZE));
}
TEXT(strsep, WORDS) {
  char *rest = text;
  strsep(&rest, " ;");
  return join(offset(rest, text), sum(text, SIZE));
}

TEXT(memcmp, WORDS) { return sign(memcmp(text, "one two;one", 11)); }
TEXT(memcmp_both, WORDS) { return sign(memcmp(text, text + 8, 3)); }
TEXT(strcmp, WORDS) { return sign(strcmp(text + 11, ",Three;;four:")); }
TEXT(strcmp_both, "abc,abd,abc,abd,abc,abd,") { return sign(strcmp(text + 8, text + 16)); }
TEXT(strncmp, WORDS) { return sign(strncmp("one two", text, 7)); }
TEXT(strcasecmp, WORDS) { return sign(strcasecmp(text + 12, "tHREE;;Four:")); }
TEXT(strncasecmp, WORDS) { return sign(strncasecmp(text, text + 8, 3)); }

TEXT(memmove, WORDS) { return sum(memmove(text + 3, text, 17), 17); }
TEXT(memset, WORDS) { return sum(memset(text + 3, text[0], 9), 12); }
TEXT(memccpy, WORDS) {
  char to[SIZE];
  return offset(memccpy(to, text, ';', SIZE), to);
}
TEXT(stpcpy, WORDS) {
  char to[SIZE + 1];
  return offset(stpcpy(to, text), to);
}
TEXT(strcat, WORDS) {
  char to[64] = "x";
  return sign(strcmp(strcat(strncat(to, text, 3), "!"), "xone!"));
}
TEXT(strncpy, WORDS) {
  char to[9] = {0};
  return strlen(strncpy(to, text, 8));
}
TEXT(strdup, WORDS) { return strlen(realloc(strdup(text), 1 << 20)); }
TEXT(snprintf, WORDS) {
  char to[20];
  int size = snprintf(to, sizeof to, "%d%3c|%-4.2s|%*.3s%f", 7, text[0], text + 1, 4, text + 4, .5);
  return join(size, sum(to, sizeof to));
}
TEXT(overwritten, WORDS) {
  snprintf(text, 4, "%s", "one");
  return sum(text, 8);
}
TEXT(asprintf, WORDS) {
  char *to;
  int size = asprintf(&to, "<%s>", text);
  return sum(to, size);
}

static uint64_t classes(int c) {
  int (*volatile tests[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph,
                                  islower, isprint, ispunct, isspace, isupper, isxdigit};
  uint64_t all = join((tolower)(c), (toupper)(c));
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
    all = join(all, tests[i](c));
  return all;
}
TEXT(ctype_functions, "aZ9 ~\t@[`{/:fFgG\x7f\x80\xff") {
  uint64_t all = 0;
  for (int i = 0; i < SIZE; i++)
    all = join(all, classes(text[i]));
  return all;
}
TEXT(ctype_macros, "aZ9 ") { return join(join(isalpha(text[0]), isupper(text[1])), isdigit(text[2])); }

#define NUMBER(name, example, call)                                                                \
  TEXT(name, example) {                                                                            \
    char *end = text;                                                                              \
    errno = 0;                                                                                     \
    __typeof__(call) value = call;                                                                 \
    uint64_t bits = 0;                                                                             \
    memcpy(&bits, &value, sizeof value);                                                           \
    return join(join(bits, end - text), errno);                                                    \
  }
NUMBER(strtol, " -1234567 +890;", strtol(text, &end, 10))
NUMBER(strtol_any_base, "0x1fE9,017,+-;", strtol(text, &end, 0))
NUMBER(strtol_octal, "01750,98x;", strtol(text, &end, 0))
NUMBER(strtoul_hex, sizeof(long) == 8 ? "-dEadbeef01;0x" : "-dEadbe01;0x", strtoul(text, &end, 16))
NUMBER(strtoumax_36, "zYx109;", strtoumax(text, &end, 36))
NUMBER(atoi, "+2147483 -;", atoi(text))
NUMBER(strtod, "-1234.5678;", strtod(text, &end))
NUMBER(strtod_exponent, "6.0221e+12;", strtod(text, &end))
NUMBER(strtof, " .15625;", strtof(text, &end))

TEXT(sscanf_numbers, "k=-12,7f 3.5;") {
  short a = 0;
  unsigned long b = 0;
  double c = 0;
  int count = sscanf(text, "k=%hd,%lx %lf", &a, &b, &c);
  return count == 3 ? join(join(a, b), sum(&c, sizeof c)) : count;
}
TEXT(sscanf_text, "ab:word %x;") {
  char a[32] = {0}, b[32] = {0}, c = 0;
  int used = 0, count = sscanf(text, "%[a-z]:%5s %%%c%n", a, b, &c, &used);
  return count == 3 ? join(join(sum(a, 32), sum(b, 32)), join(c, used)) : count;
}

static int by_low_bits(const void *a, const void *b) {
  return (*(const char *)a & 7) - (*(const char *)b & 7);
}
TEXT(qsort, WORDS) {
  qsort(text, 9, 2, by_low_bits);
  return sum(text, SIZE);
}
TEXT(bsearch, WORDS) {
  static const char sorted[] = {1, 2, 4, 6, 7};
  void *(*volatile search)(const void *, const void *, size_t, size_t, __compar_fn_t) = bsearch;
  return join(offset(search(text, sorted, 5, 1, by_low_bits), sorted), text[1]);
}
TEXT(integers, WORDS) {
  int x;
  memcpy(&x, text, sizeof x);
  return join(join((ntohl)(x), (htons)(x)), join(abs(x), join(ffs(x), div(x, 7).rem)));
}
TEXT(wide, WORDS) {
  wchar_t wide[5] = {text[0], text[1], text[2], text[3]}, copy[5] = {0};
  wcscpy(copy, wide);
  swab(text + 4, text + 12, 7);
  return join(join(join(wcslen(copy), sign(wcscmp(copy, L"onw"))), offset(wcschr(copy, 'e'), copy)),
              sum(text, SIZE));
}
TEXT(libm, WORDS) {
  double x = (text[0] * 256 + text[1] - 28000) / 8.0, whole;
  double all[] = {floor(x), ceil(x), trunc(x), round(x), sqrt(fabs(x)), modf(x, &whole), fmax(x, 9),
                  ldexp(x, 5)};
  return join(sum(all, sizeof all), lround(x));
}

#define LINES "12 first\nsecond line\nend"

READ(read, LINES) { return read(dup(0), text, SIZE); }
READ(readv, LINES) {
  struct iovec parts[] = {{text + 8, 3}, {text, 4}};
  return readv(0, parts, 2) == 7 ? sum(text, SIZE) : 0;
}
READ(pread, LINES) { return pread(0, text, 5, 3) == 5 ? sum(text, 5) : 0; }
READ(stat, LINES) {
  struct stat file;
  return stat("/dev/stdin", &file) == 0 ? join(file.st_size, lseek(0, 0, SEEK_END)) : 0;
}
READ(mmap, LINES) {
  return lseek(0, 0, SEEK_END) < 9 ? 0 : sum(mmap(NULL, 9, PROT_READ, MAP_PRIVATE, 0, 0), 9);
}
READ(fread, LINES) { return fread(text, 5, 4, stdin); }
READ(fseek, LINES) {
  if (fseek(stdin, -4, SEEK_END) != 0 || fread(text, 2, 1, stdin) != 1)
    return 0;
  rewind(stdin);
  return fread(text + 2, 3, 1, stdin) == 1 ? sum(text, 5) : 0;
}
READ(getc, LINES) {
  uint64_t all = 0;
  for (int c; (c = getc_unlocked(stdin)) != EOF;)
    all = join(join(all, c), getchar());
  return all;
}
READ(ungetc, LINES) {
  int c = getchar();
  if (c == EOF || ungetc(c ^ 1, stdin) == EOF || fread(text, 1, 6, stdin) != 6)
    return 0;
  return join(sum(text, 6), getchar());
}
READ(small_buffer, LINES) {
  static char buffer[5];
  setvbuf(stdin, buffer, _IOFBF, sizeof buffer);
  uint64_t all = getchar();
  return fread(text, 1, 11, stdin) == 11 ? join(join(all, sum(text, 11)), getchar()) : 0;
}
READ(fgets, LINES) { return fgets(text, 7, stdin) && fgets(text + 7, 9, stdin) ? sum(text, 16) : 0; }
READ(getdelim, LINES) {
  char *line = NULL;
  size_t room = 0;
  ssize_t size = getdelim(&line, &room, ' ', stdin);
  return size > 0 && (size = getline(&line, &room, stdin)) > 0 ? sum(line, size) : 0;
}
READ(scanf, LINES) {
  int number = 0, count = scanf("%d %9s", &number, text);
  return count == 2 ? join(join(number, sum(text, 10)), getchar()) : count;
}
TEXT(fmemopen, LINES) {
  char line[12] = {0};
  FILE *file = fmemopen(text + 2, 20, "r");
  return fgets(line, sizeof line, file) ? join(sum(line, sizeof line), getc(file)) : 0;
}

TEXT(stale_scanf, "\1\1\1\1") {
  sscanf("16843009", "%d", (int *)text);
  return sum(text, 6);
}
TEXT(longjmp, WORDS) {
  static jmp_buf back;
  int value = setjmp(back);
  if (value == 0)
    longjmp(back, text[0] * text[1]);
  return value;
}
static void *tripled(void *number) { return (void *)((uintptr_t)number * 3); }
TEXT(thread, WORDS) {
  pthread_t thread;
  void *result = NULL;
  if (pthread_create(&thread, NULL, tripled, (void *)sum(text, 8)) == 0)
    pthread_join(thread, &result);
  return (uintptr_t)result;
}
TEXT(pipe, WORDS) {
  int ends[2];
  char got[10];
  if (pipe(ends) != 0)
    return 0;
  if (fork() == 0)
    _exit(write(ends[1], "ab", 2) + write(ends[1], text + 3, 8));
  return read(ends[0], got, 2) == 2 && read(ends[0], got + 2, 8) == 8 ? sum(got, 10) : 0;
}
TEXT(fmod, WORDS) { return fmod(text[0] * 37.5, 8) * 2 + pow(text[1], 2); }
TEXT(symbolic_table, WORDS) { return text[8 + (text[0] & 7)]; }
