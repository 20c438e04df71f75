/* Functions that copy and fill. The pass itself handles the calls that clang turns
 * into intrinsics. A fortified form records its range first, so that the solver can
 * aim at the overflow that it guards against. */
#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ANY_ROOM SIZE_MAX

/* Moves bytes and their nodes. The indexes are those of the caller's arguments. */
static lurcher_value move(void *to, unsigned to_index, const void *from, unsigned from_index,
                          size_t size, size_t room) {
  lurcher_value address = ARGUMENT(to_index, to), length = ARGUMENT(2, size);
  lurcher_range(address, length, true);
  lurcher_range(ARGUMENT(from_index, from), length, false);
  lurcher_pin(length);
  must_fit(size, room);
  memmove(to, from, size);
  lurcher_copy(to, from, size);
  return address;
}

void *MODEL(memmove)(void *to, const void *from, size_t size) {
  ENTER(memmove);
  RETURN(memmove, void *, move(to, 0, from, 1, size, ANY_ROOM));
}
SAME_MODEL(memcpy, memmove);

void *MODEL(__memmove_chk)(void *to, const void *from, size_t size, size_t room) {
  ENTER(__memmove_chk);
  RETURN(__memmove_chk, void *, move(to, 0, from, 1, size, room));
}
SAME_MODEL(__memcpy_chk, __memmove_chk);

void *MODEL(mempcpy)(void *to, const void *from, size_t size) {
  ENTER(mempcpy);
  move(to, 0, from, 1, size, ANY_ROOM);
  return (char *)to + size;
}

void *MODEL(__mempcpy_chk)(void *to, const void *from, size_t size, size_t room) {
  ENTER(__mempcpy_chk);
  move(to, 0, from, 1, size, room);
  return (char *)to + size;
}

void MODEL(bcopy)(const void *from, void *to, size_t size) {
  ENTER(bcopy);
  move(to, 1, from, 0, size, ANY_ROOM);
}

void *MODEL(memccpy)(void *to, const void *from, int c, size_t size) {
  ENTER(memccpy);
  lurcher_range(ARGUMENT(0, to), ARGUMENT(3, size), true);
  lurcher_pin(ARGUMENT(1, from));
  char *end = memccpy(to, from, c, size);
  size_t copied = end ? (size_t)(end - (char *)to) : size;
  lurcher_copy(to, from, copied);
  struct byte_set others = lurcher_all_but(c);
  lurcher_value span = lurcher_span(from, copied - (end != NULL), size, &others);
  RETURN(memccpy, void *,
         lurcher_ite(at_least(span, size), pointer(NULL), with(OP_ADD, span, (uintptr_t)to + 1)));
}

static lurcher_value fill(void *to, lurcher_value byte, lurcher_value length, size_t room) {
  lurcher_value address = ARGUMENT(0, to);
  lurcher_range(address, length, true);
  lurcher_pin(length);
  must_fit(length.bits, room);
  memset(to, (int)byte.bits, length.bits);
  lurcher_fill(to, resized(byte, 8), length.bits);
  return address;
}

void *MODEL(memset)(void *to, int c, size_t size) {
  ENTER(memset);
  RETURN(memset, void *, fill(to, ARGUMENT(1, c), ARGUMENT(2, size), ANY_ROOM));
}

void *MODEL(__memset_chk)(void *to, int c, size_t size, size_t room) {
  ENTER(__memset_chk);
  RETURN(__memset_chk, void *, fill(to, ARGUMENT(1, c), ARGUMENT(2, size), room));
}

void MODEL(bzero)(void *to, size_t size) {
  ENTER(bzero);
  fill(to, word(0), ARGUMENT(1, size), ANY_ROOM);
}
SAME_MODEL(explicit_bzero, bzero);

void MODEL(__explicit_bzero_chk)(void *to, size_t size, size_t room) {
  ENTER(__explicit_bzero_chk);
  fill(to, word(0), ARGUMENT(1, size), room);
}

/* Copies at most `limit` characters and a terminator; returns their number. The length
 * is not pinned: the copied nodes end the copy wherever they end the original. */
static lurcher_value copy_string(lurcher_value address, const char *from, size_t limit,
                                 size_t room) {
  char *to = (char *)(uintptr_t)address.bits;
  lurcher_value length = lurcher_string_length(from, limit);
  size_t size = length.bits;
  lurcher_range(address, with(OP_ADD, length, 1), true);
  must_fit(size + 1, room);
  memmove(to, from, size);
  to[size] = '\0';
  lurcher_copy(to, from, smaller(size + 1, limit));
  if (size == limit)
    lurcher_clear(to + size, 1);
  return length;
}

/* strcpy and stpcpy; returns the address of the terminator. */
static lurcher_value replace(char *to, const char *from, size_t room) {
  lurcher_pin(ARGUMENT(1, from));
  return with(OP_ADD, copy_string(ARGUMENT(0, to), from, SIZE_MAX, room), (uintptr_t)to);
}

char *MODEL(strcpy)(char *to, const char *from) {
  ENTER(strcpy);
  replace(to, from, ANY_ROOM);
  return to;
}

char *MODEL(__strcpy_chk)(char *to, const char *from, size_t room) {
  ENTER(__strcpy_chk);
  replace(to, from, room);
  return to;
}

char *MODEL(stpcpy)(char *to, const char *from) {
  ENTER(stpcpy);
  RETURN(stpcpy, char *, replace(to, from, ANY_ROOM));
}

char *MODEL(__stpcpy_chk)(char *to, const char *from, size_t room) {
  ENTER(__stpcpy_chk);
  RETURN(__stpcpy_chk, char *, replace(to, from, room));
}

static char *append(char *to, const char *from, lurcher_value limit, size_t room) {
  lurcher_pin(ARGUMENT(0, to));
  lurcher_pin(ARGUMENT(1, from));
  lurcher_pin(limit);
  lurcher_value used = lurcher_string_length(to, SIZE_MAX);
  must_fit(used.bits, room);
  copy_string(with(OP_ADD, used, (uintptr_t)to), from, limit.bits, room - (size_t)used.bits);
  return to;
}

char *MODEL(strcat)(char *to, const char *from) {
  ENTER(strcat);
  return append(to, from, word(SIZE_MAX), ANY_ROOM);
}

char *MODEL(__strcat_chk)(char *to, const char *from, size_t room) {
  ENTER(__strcat_chk);
  return append(to, from, word(SIZE_MAX), room);
}

char *MODEL(strncat)(char *to, const char *from, size_t limit) {
  ENTER(strncat);
  return append(to, from, ARGUMENT(2, limit), ANY_ROOM);
}

char *MODEL(__strncat_chk)(char *to, const char *from, size_t limit, size_t room) {
  ENTER(__strncat_chk);
  return append(to, from, ARGUMENT(2, limit), room);
}

/* strncpy and stpncpy; returns the end of the characters. */
static char *copy_padded(char *to, const char *from, size_t size, size_t room) {
  lurcher_value length = ARGUMENT(2, size);
  lurcher_range(ARGUMENT(0, to), length, true);
  lurcher_pin(ARGUMENT(1, from));
  lurcher_pin(length);
  must_fit(size, room);
  char *end = stpncpy(to, from, size);
  size_t copied = smaller(end - to + 1, size);
  lurcher_copy(to, from, copied);
  lurcher_clear(to + copied, size - copied);
  /* The padding would be characters, if the string were longer. */
  lurcher_value goes_on = truth(true);
  for (size_t i = copied, last = lurcher_symbolic_end(from, end - to, size); i < last; i++) {
    goes_on = both(goes_on, negated(is(byte_at(from, i - 1), 0)));
    lurcher_store(to + i, lurcher_ite(goes_on, byte_at(from, i), lurcher_concrete(8, 0)));
  }
  return end;
}

char *MODEL(strncpy)(char *to, const char *from, size_t size) {
  ENTER(strncpy);
  copy_padded(to, from, size, ANY_ROOM);
  return to;
}

char *MODEL(__strncpy_chk)(char *to, const char *from, size_t size, size_t room) {
  ENTER(__strncpy_chk);
  copy_padded(to, from, size, room);
  return to;
}

char *MODEL(stpncpy)(char *to, const char *from, size_t size) {
  ENTER(stpncpy);
  return copy_padded(to, from, size, ANY_ROOM);
}

char *MODEL(__stpncpy_chk)(char *to, const char *from, size_t size, size_t room) {
  ENTER(__stpncpy_chk);
  return copy_padded(to, from, size, room);
}

static char *duplicate(const char *from, lurcher_value limit) {
  lurcher_pin(ARGUMENT(0, from));
  lurcher_pin(limit);
  lurcher_value length = lurcher_string_length(from, limit.bits);
  char *copy = lurcher_new_block(strndup(from, length.bits), with(OP_ADD, length, 1));
  if (copy)
    lurcher_copy(copy, from, smaller(length.bits + 1, limit.bits));
  return copy;
}

char *MODEL(strdup)(const char *from) {
  ENTER(strdup);
  return duplicate(from, word(SIZE_MAX));
}

char *MODEL(strndup)(const char *from, size_t limit) {
  ENTER(strndup);
  return duplicate(from, ARGUMENT(1, limit));
}
