/* Searches. Each result is one expression, a chain of choices from the first byte
 * to a little past the match, so one answer of the solver moves the match anywhere. */
#include "text.h"

#include <string.h>

size_t lurcher_symbolic_end(const void *text, size_t from, size_t limit) {
  size_t end = from;
  while (end < limit && end - from < LOOK_AHEAD && lurcher_any_symbolic((char *)text + end, 1))
    end++;
  return end;
}

/* The number of bytes that decide a search that stopped at index `stop`, or at `limit`. */
static size_t extent(const void *text, size_t stop, size_t limit) {
  size_t end = lurcher_symbolic_end(text, stop, limit);
  return end == stop ? smaller(stop + 1, limit) : end;
}

lurcher_value lurcher_string_length(const char *text, size_t limit) {
  size_t size = strnlen(text, limit);
  if (!lurcher_any_symbolic(text, smaller(size + 1, limit)))
    return word(size);
  size_t end = lurcher_symbolic_end(text, size, limit);
  lurcher_value length = word(end);
  for (size_t i = end; i-- > 0; i = lurcher_skip_middle(i, size))
    length = lurcher_ite(is(byte_at(text, i), 0), word(i), length);
  return length;
}

size_t MODEL(strlen)(const char *text) {
  ENTER(strlen);
  lurcher_range(ARGUMENT(0, text), word(1), false);
  RETURN(strlen, size_t, lurcher_string_length(text, SIZE_MAX));
}

size_t MODEL(strnlen)(const char *text, size_t limit) {
  ENTER(strnlen);
  lurcher_pin(ARGUMENT(0, text));
  lurcher_value most = ARGUMENT(1, limit), length = lurcher_string_length(text, limit);
  if (most.node)
    length = lurcher_ite(lurcher_binary(OP_ULT, length, most), length, most);
  RETURN(strnlen, size_t, length);
}

static bool is_concrete(const void *text, size_t size, lurcher_value wanted) {
  return !wanted.node && !lurcher_any_symbolic(text, size);
}

void *MODEL(memchr)(const void *text, int c, size_t size) {
  ENTER(memchr);
  lurcher_value wanted = resized(ARGUMENT(1, c), 8), limit = ARGUMENT(2, size);
  lurcher_range(ARGUMENT(0, text), limit, false);
  char *match = memchr(text, c, size);
  size_t stop = match ? (size_t)(match - (char *)text) : size;
  if (!limit.node && is_concrete(text, smaller(stop + 1, size), wanted))
    return match;
  /* A symbolic byte in a short list may be any of its members. */
  size_t end = wanted.node && size <= TEXT_EDGE ? size : extent(text, stop, size);
  lurcher_value found = pointer(NULL);
  for (size_t i = end; i-- > 0; i = lurcher_skip_middle(i, stop))
    found = lurcher_ite(lurcher_binary(OP_EQ, byte_at(text, i), wanted), pointer((char *)text + i),
                        found);
  if (limit.node)
    lurcher_pin(at_least(limit, smaller(stop + 1, size)));
  RETURN(memchr, void *, found);
}

void *MODEL(rawmemchr)(const void *text, int c) {
  ENTER(rawmemchr);
  lurcher_pin(ARGUMENT(0, text));
  lurcher_pin(ARGUMENT(1, c));
  struct byte_set others = lurcher_all_but(c);
  size_t span = (char *)rawmemchr(text, c) - (char *)text;
  RETURN(rawmemchr, void *,
         with(OP_ADD, lurcher_span(text, span, SIZE_MAX, &others), (uintptr_t)text));
}

/* The address of the first `wanted`; failing that, of the NUL or null. */
static lurcher_value find_in_string(const char *text, lurcher_value wanted, bool null_at_end) {
  size_t stop = strchrnul(text, (int)wanted.bits) - text;
  if (is_concrete(text, stop + 1, wanted))
    return pointer(null_at_end && (unsigned char)text[stop] != wanted.bits ? NULL : text + stop);
  size_t end = extent(text, stop, SIZE_MAX);
  if (wanted.node && text[stop])
    end = stop + strnlen(text + stop, TEXT_EDGE) + 1;
  lurcher_value found = pointer(null_at_end ? NULL : text + end);
  for (size_t i = end; i-- > 0; i = lurcher_skip_middle(i, stop)) {
    lurcher_value byte = byte_at(text, i);
    found = lurcher_ite(is(byte, 0), pointer(null_at_end ? NULL : text + i), found);
    found = lurcher_ite(lurcher_binary(OP_EQ, byte, wanted), pointer(text + i), found);
  }
  return found;
}

char *MODEL(strchr)(const char *text, int c) {
  ENTER(strchr);
  lurcher_pin(ARGUMENT(0, text));
  RETURN(strchr, char *, find_in_string(text, resized(ARGUMENT(1, c), 8), true));
}
SAME_MODEL(index, strchr);

char *MODEL(strchrnul)(const char *text, int c) {
  ENTER(strchrnul);
  lurcher_pin(ARGUMENT(0, text));
  RETURN(strchrnul, char *, find_in_string(text, resized(ARGUMENT(1, c), 8), false));
}

/* The address of the last `wanted` among `size` bytes, which is `match` on this run. */
static lurcher_value find_last(const char *text, lurcher_value wanted, size_t size,
                               const char *match) {
  if (is_concrete(text, size, wanted))
    return pointer(match);
  size_t stop = match ? (size_t)(text + size - 1 - match) : size;
  lurcher_value found = pointer(NULL);
  for (size_t i = smaller(stop + LOOK_AHEAD, size); i-- > 0; i = lurcher_skip_middle(i, stop)) {
    const char *at = text + size - 1 - i;
    found = lurcher_ite(lurcher_binary(OP_EQ, byte_at(at, 0), wanted), pointer(at), found);
  }
  return found;
}

char *MODEL(strrchr)(const char *text, int c) {
  ENTER(strrchr);
  lurcher_pin(ARGUMENT(0, text));
  lurcher_value length = lurcher_string_length(text, SIZE_MAX);
  lurcher_pin(is(length, length.bits));
  RETURN(strrchr, char *,
         find_last(text, resized(ARGUMENT(1, c), 8), length.bits + 1, strrchr(text, c)));
}
SAME_MODEL(rindex, strrchr);

void *MODEL(memrchr)(const void *text, int c, size_t size) {
  ENTER(memrchr);
  lurcher_value limit = ARGUMENT(2, size);
  lurcher_range(ARGUMENT(0, text), limit, false);
  lurcher_pin(limit);
  RETURN(memrchr, void *,
         find_last(text, resized(ARGUMENT(1, c), 8), size, memrchr(text, c, size)));
}

struct substring {
  const char *text, *needle;
  size_t size, needle_size;
  bool ends_at_nul, any_case;
};

static lurcher_value starts_at(const struct substring *s, size_t at) {
  lurcher_value same = truth(true);
  size_t step = s->any_case ? 1 : 8;
  for (size_t i = 0; i < smaller(s->needle_size, TEXT_EDGE) && !impossible(same); i += step) {
    size_t size = smaller(step, s->needle_size - i);
    lurcher_value a = lurcher_load(s->text + at + i, size), b = lurcher_load(s->needle + i, size);
    same = both(same, s->any_case ? lurcher_same_letter(a, b) : lurcher_binary(OP_EQ, a, b));
  }
  return same;
}

static lurcher_value find_substring(const struct substring *s, const char *match) {
  size_t stop = match ? (size_t)(match - s->text) : s->size;
  if (!s->needle_size || (!lurcher_any_symbolic(s->text, smaller(stop + s->needle_size, s->size)) &&
                          !lurcher_any_symbolic(s->needle, s->needle_size)))
    return pointer(match);
  size_t starts = s->size < s->needle_size ? 0 : s->size - s->needle_size + 1;
  lurcher_value found = pointer(NULL);
  for (size_t i = smaller(stop + LOOK_AHEAD, starts); i-- > 0; i = lurcher_skip_middle(i, stop)) {
    found = lurcher_ite(starts_at(s, i), pointer(s->text + i), found);
    if (s->ends_at_nul)
      found = lurcher_ite(is(byte_at(s->text, i), 0), pointer(NULL), found);
  }
  return agreed(found, (uintptr_t)match);
}

static lurcher_value find_string(const char *text, const char *needle, const char *match,
                                 bool any_case) {
  lurcher_pin(ARGUMENT(0, text));
  lurcher_pin(ARGUMENT(1, needle));
  lurcher_value needle_size = lurcher_string_length(needle, SIZE_MAX);
  lurcher_pin(needle_size);
  /* Not strlen: searching a long text again and again must stay linear. */
  size_t size = strnlen(text, match ? match - text + needle_size.bits + LOOK_AHEAD : SIZE_MAX);
  size = lurcher_symbolic_end(text, size, SIZE_MAX);
  return find_substring(&(struct substring){text, needle, size, needle_size.bits, true, any_case},
                        match);
}

char *MODEL(strstr)(const char *text, const char *needle) {
  ENTER(strstr);
  RETURN(strstr, char *, find_string(text, needle, strstr(text, needle), false));
}

char *MODEL(strcasestr)(const char *text, const char *needle) {
  ENTER(strcasestr);
  RETURN(strcasestr, char *, find_string(text, needle, strcasestr(text, needle), true));
}

void *MODEL(memmem)(const void *text, size_t size, const void *needle, size_t needle_size) {
  ENTER(memmem);
  lurcher_range(ARGUMENT(0, text), ARGUMENT(1, size), false);
  lurcher_range(ARGUMENT(2, needle), ARGUMENT(3, needle_size), false);
  lurcher_pin(ARGUMENT(3, needle_size));
  struct substring s = {text, needle, size, needle_size, false, false};
  RETURN(memmem, void *, find_substring(&s, memmem(text, size, needle, needle_size)));
}
