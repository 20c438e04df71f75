// The C library's string and memory functions, checked over the bytes that ASan checks.
// A write stops at the end of its object, so that the run can go on unharmed.
#define _GNU_SOURCE
#include "memory/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

// A read goes on this far past its object, as it would without checks.
enum { OVERREAD = 4096 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static size_t readable(const void *from, size_t size, struct call call) {
  size_t room = check_range(from, size, call);
  return size - room > OVERREAD ? room + OVERREAD : size;
}

static inline void *move(void *to, const void *from, size_t size, struct call call) {
  size_t source = readable(from, size, call);
  return memmove(to, from, least(source, check_range(to, size, call)));
}

static inline void *copy(void *to, const void *from, size_t size, struct call call) {
  uintptr_t distance =
      to > from ? (uintptr_t)to - (uintptr_t)from : (uintptr_t)from - (uintptr_t)to;
  if (distance && distance < size && size <= PTRDIFF_MAX / 2 && is_unpoisoned(to, size) &&
      is_unpoisoned(from, size))
    __lurcher_bad_access(to, call);
  return move(to, from, size, call);
}

static void *fill(void *to, int byte, size_t size, struct call call) {
  return memset(to, byte, check_range(to, size, call));
}

void *CHECKED(memcpy)(void *to, const void *from, size_t size) {
  return copy(to, from, size, CALLER);
}

void *CHECKED(mempcpy)(void *to, const void *from, size_t size) {
  return (char *)copy(to, from, size, CALLER) + size;
}

void *CHECKED(memmove)(void *to, const void *from, size_t size) {
  return move(to, from, size, CALLER);
}

void CHECKED(bcopy)(const void *from, void *to, size_t size) { move(to, from, size, CALLER); }
void *CHECKED(memset)(void *to, int byte, size_t size) { return fill(to, byte, size, CALLER); }
void CHECKED(bzero)(void *to, size_t size) { fill(to, 0, size, CALLER); }
void CHECKED(explicit_bzero)(void *to, size_t size) { fill(to, 0, size, CALLER); }

int CHECKED(memcmp)(const void *left, const void *right, size_t size) {
  size_t first = readable(left, size, CALLER);
  return memcmp(left, right, least(first, readable(right, size, CALLER)));
}
int CHECKED(bcmp)(const void *, const void *, size_t)
    __attribute__((alias("__lurcher_checked_memcmp")));

void *CHECKED(memchr)(const void *bytes, int byte, size_t size) {
  const char *found = memchr(bytes, byte, size);
  check_range(bytes, found ? (size_t)(found - (const char *)bytes) + 1 : size, CALLER);
  return (void *)found;
}

void *CHECKED(memrchr)(const void *bytes, int byte, size_t size) {
  return memrchr(bytes, byte, readable(bytes, size, CALLER));
}

void *CHECKED(memmem)(const void *bytes, size_t size, const void *sought, size_t sought_size) {
  size = readable(bytes, size, CALLER);
  return memmem(bytes, size, sought, readable(sought, sought_size, CALLER));
}

size_t CHECKED(strlen)(const char *text) { return check_string(text, CALLER); }

static size_t check_prefix(const char *text, size_t limit, struct call call) {
  size_t length = strnlen(text, limit);
  check_range(text, through_end(length, limit), call);
  return length;
}

size_t CHECKED(strnlen)(const char *text, size_t limit) {
  return check_prefix(text, limit, CALLER);
}

// Returns the end. A string that is cut short still gets one, or each later use would be news.
static char *copy_string(char *to, const char *from, struct call call) {
  size_t length = strlen(from);
  copy(to, from, length + 1, call);
  size_t room = is_unpoisoned(to, length + 1) ? length + 1 : __lurcher_room(to, length + 1, call);
  if (room && room <= length)
    to[room - 1] = 0;
  return to + length;
}

char *CHECKED(strcpy)(char *to, const char *from) { return copy_string(to, from, CALLER), to; }
char *CHECKED(stpcpy)(char *to, const char *from) { return copy_string(to, from, CALLER); }

char *CHECKED(strcat)(char *to, const char *from) {
  return copy_string(to + check_string(to, CALLER), from, CALLER), to;
}

char *CHECKED(strncpy)(char *to, const char *from, size_t size) {
  size_t length = check_prefix(from, size, CALLER), room = check_range(to, size, CALLER);
  copy(to, from, least(length, room), CALLER);
  if (length < room)
    memset(to + length, 0, room - length);
  return to;
}

char *CHECKED(strncat)(char *to, const char *from, size_t limit) {
  size_t length = check_prefix(from, limit, CALLER);
  char *end = to + check_string(to, CALLER);
  size_t room = check_range(end, length + 1, CALLER);
  if (room)
    ((char *)copy(end, from, room - 1, CALLER))[room - 1] = 0;
  return to;
}

// Only the bytes up to the first difference count as read.
static inline int compare(const char *left, const char *right, size_t limit, bool folded,
                          struct call call) {
  int difference = 0;
  size_t size = 0;
  for (bool more = limit; more; more = !difference && left[size - 1] && size < limit) {
    unsigned char a = (unsigned char)left[size], b = (unsigned char)right[size];
    difference = folded ? tolower(a) - tolower(b) : a - b;
    size++;
  }
  check_range(left, size, call);
  check_range(right, size, call);
  return difference;
}

int CHECKED(strcmp)(const char *left, const char *right) {
  return compare(left, right, SIZE_MAX, false, CALLER);
}

int CHECKED(strncmp)(const char *left, const char *right, size_t limit) {
  return compare(left, right, limit, false, CALLER);
}

int CHECKED(strcasecmp)(const char *left, const char *right) {
  return compare(left, right, SIZE_MAX, true, CALLER);
}

int CHECKED(strncasecmp)(const char *left, const char *right, size_t limit) {
  return compare(left, right, limit, true, CALLER);
}

// Checks a search that has read so many bytes at its result, or else all of the text.
static char *searched(const char *text, const char *found, size_t size, struct call call) {
  if (found)
    check_range(text, (size_t)(found - text) + size, call);
  else
    check_string(text, call);
  return (char *)found;
}

char *CHECKED(strchr)(const char *text, int letter) {
  return searched(text, strchr(text, letter), 1, CALLER);
}
char *CHECKED(index)(const char *, int) __attribute__((alias("__lurcher_checked_strchr")));

char *CHECKED(strchrnul)(const char *text, int letter) {
  return searched(text, strchrnul(text, letter), 1, CALLER);
}

char *CHECKED(strrchr)(const char *text, int letter) {
  return check_string(text, CALLER), strrchr(text, letter);
}

char *CHECKED(strstr)(const char *text, const char *sought) {
  return searched(text, strstr(text, sought), check_string(sought, CALLER), CALLER);
}

char *CHECKED(strcasestr)(const char *text, const char *sought) {
  return searched(text, strcasestr(text, sought), check_string(sought, CALLER), CALLER);
}

char *CHECKED(strpbrk)(const char *text, const char *set) {
  return check_string(set, CALLER), searched(text, strpbrk(text, set), 1, CALLER);
}

size_t CHECKED(strspn)(const char *text, const char *set) {
  check_string(set, CALLER);
  return (size_t)(searched(text, text + strspn(text, set), 1, CALLER) - text);
}

size_t CHECKED(strcspn)(const char *text, const char *set) {
  check_string(set, CALLER);
  return (size_t)(searched(text, text + strcspn(text, set), 1, CALLER) - text);
}

char *CHECKED(strtok)(char *text, const char *set) {
  check_range(set, 1, CALLER);
  char *token = strtok(text, set);
  if (token || text)
    check_string(token ? token : text, CALLER);
  return token;
}

size_t CHECKED(strxfrm)(char *to, const char *from, size_t limit) {
  check_string(from, CALLER);
  size_t length = strxfrm(to, from, limit);
  check_range(to, length < limit ? length + 1 : 0, CALLER);
  return length;
}

// The copy belongs to the program's call, and not to the library's own call of malloc.
static char *attribute(char *text, struct call call) {
  __lurcher_set_site(text, call);
  return text;
}

char *CHECKED(strdup)(const char *text) {
  return check_string(text, CALLER), attribute(strdup(text), CALLER);
}

char *CHECKED(strndup)(const char *text, size_t limit) {
  return check_prefix(text, limit, CALLER), attribute(strndup(text, limit), CALLER);
}

static size_t check_wide(const wchar_t *text, size_t limit, struct call call) {
  size_t length = limit == SIZE_MAX ? wcslen(text) : wcsnlen(text, limit);
  check_range(text, through_end(length, limit) * sizeof *text, call);
  return length;
}

static wchar_t *append_wide(wchar_t *to, const wchar_t *from, size_t limit, struct call call) {
  size_t size = (check_wide(from, limit, call) + 1) * sizeof *to;
  wchar_t *end = to + check_wide(to, SIZE_MAX, call);
  return check_range(end, size, call) == size ? wcsncat(to, from, limit) : to;
}

size_t CHECKED(wcslen)(const wchar_t *text) { return check_wide(text, SIZE_MAX, CALLER); }
size_t CHECKED(wcsnlen)(const wchar_t *text, size_t limit) {
  return check_wide(text, limit, CALLER);
}
wchar_t *CHECKED(wcsdup)(const wchar_t *text) {
  return check_wide(text, SIZE_MAX, CALLER), wcsdup(text);
}

wchar_t *CHECKED(wcscat)(wchar_t *to, const wchar_t *from) {
  return append_wide(to, from, SIZE_MAX, CALLER);
}

wchar_t *CHECKED(wcsncat)(wchar_t *to, const wchar_t *from, size_t limit) {
  return append_wide(to, from, limit, CALLER);
}
