/* Runs of bytes from a set, and the tokenisers that are built on them. */
#include "text.h"

#include <string.h>

struct byte_set lurcher_all_but(unsigned char c) {
  struct byte_set set;
  memset(set.has, true, sizeof set.has);
  set.has[c] = false;
  return set;
}

struct range {
  uint8_t low, high;
};

/* A set as ranges. One that holds 255 is usually "all but", so its complement is kept. */
struct ranges {
  struct range range[128];
  int count;
  bool inverted;
};

static void find_ranges(struct ranges *ranges, const struct byte_set *set) {
  ranges->inverted = set->has[255];
  ranges->count = 0;
  for (int c = 0; c < 256; c++) {
    if (set->has[c] == ranges->inverted)
      continue;
    if (c == 0 || set->has[c - 1] == ranges->inverted)
      ranges->range[ranges->count++].low = c;
    ranges->range[ranges->count - 1].high = c;
  }
}

static lurcher_value in_ranges(lurcher_value byte, const struct ranges *ranges) {
  lurcher_value in = truth(false);
  for (int i = 0; i < ranges->count; i++)
    in = either(in, within(byte, ranges->range[i].low, ranges->range[i].high));
  return ranges->inverted ? negated(in) : in;
}

lurcher_value lurcher_in_set(lurcher_value byte, const struct byte_set *set) {
  struct ranges ranges;
  find_ranges(&ranges, set);
  return in_ranges(byte, &ranges);
}

lurcher_value lurcher_span(const char *text, size_t span, size_t limit,
                           const struct byte_set *set) {
  if (!lurcher_any_symbolic(text, smaller(span + 1, limit)))
    return word(span);
  struct ranges ranges;
  find_ranges(&ranges, set);
  size_t end = lurcher_symbolic_end(text, span, limit);
  lurcher_value length = word(end);
  for (size_t i = end; i-- > 0; i = lurcher_skip_middle(i, span))
    length = lurcher_ite(in_ranges(byte_at(text, i), &ranges), length, word(i));
  return length;
}

/* strspn if `listed`, else strcspn. */
static lurcher_value span_of(const char *text, const char *list, bool listed) {
  size_t span = listed ? strspn(text, list) : strcspn(text, list);
  if (!lurcher_any_symbolic(text, span + 1))
    return word(span);
  struct byte_set set;
  memset(set.has, !listed, sizeof set.has);
  for (; *list; list++)
    set.has[(unsigned char)*list] = listed;
  set.has[0] = false;
  return lurcher_span(text, span, SIZE_MAX, &set);
}

size_t MODEL(strspn)(const char *text, const char *list) {
  ENTER(strspn);
  lurcher_pin(ARGUMENT(0, text));
  RETURN(strspn, size_t, span_of(text, list, true));
}

size_t MODEL(strcspn)(const char *text, const char *list) {
  ENTER(strcspn);
  lurcher_pin(ARGUMENT(0, text));
  RETURN(strcspn, size_t, span_of(text, list, false));
}

/* The address of the first listed byte, or null. */
static lurcher_value find_listed(const char *text, const char *list) {
  size_t stop = strcspn(text, list);
  if (!lurcher_any_symbolic(text, stop + 1))
    return pointer(text[stop] ? text + stop : NULL);
  struct byte_set set = {0};
  for (; *list; list++)
    set.has[(unsigned char)*list] = true;
  struct ranges ranges;
  find_ranges(&ranges, &set);
  size_t end = lurcher_symbolic_end(text, stop, SIZE_MAX);
  lurcher_value found = pointer(NULL);
  for (size_t i = end > stop ? end : stop + 1; i-- > 0; i = lurcher_skip_middle(i, stop)) {
    lurcher_value byte = byte_at(text, i);
    found = lurcher_ite(is(byte, 0), pointer(NULL), found);
    found = lurcher_ite(in_ranges(byte, &ranges), pointer(text + i), found);
  }
  return found;
}

char *MODEL(strpbrk)(const char *text, const char *list) {
  ENTER(strpbrk);
  lurcher_pin(ARGUMENT(0, text));
  RETURN(strpbrk, char *, find_listed(text, list));
}

/* Records where the token ends. The nodes of the
 * delimiter go, since the real function is about to overwrite it. */
static void end_token(const char *token, const char *delimiters) {
  lurcher_value found = find_listed(token, delimiters);
  char *delimiter = (char *)(uintptr_t)found.bits;
  if (lurcher_branch(with(OP_NE, found, 0))) {
    lurcher_pin(found);
    lurcher_clear(delimiter, 1);
  }
}

static char *next_token(char *text, const char *delimiters, char **rest) {
  const char *start = text ? text : *rest;
  lurcher_pin(ARGUMENT(0, text));
  lurcher_value skipped = span_of(start, delimiters, true);
  lurcher_pin(is(skipped, skipped.bits));
  start += (size_t)skipped.bits;
  if (!lurcher_branch(is(byte_at(start, 0), 0)))
    end_token(start, delimiters);
  lurcher_clear(rest, sizeof *rest);
  return strtok_r(text, delimiters, rest);
}

char *MODEL(strtok_r)(char *text, const char *delimiters, char **rest) {
  ENTER(strtok_r);
  return next_token(text, delimiters, rest);
}

char *MODEL(strtok)(char *text, const char *delimiters) {
  static char *rest;
  ENTER(strtok);
  return next_token(text, delimiters, &rest);
}

char *MODEL(strsep)(char **rest, const char *delimiters) {
  lurcher_pin(lurcher_load(rest, sizeof *rest));
  if (*rest)
    end_token(*rest, delimiters);
  lurcher_clear(rest, sizeof *rest);
  return strsep(rest, delimiters);
}
