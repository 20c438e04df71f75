/* Expressions over strings, shared by the models that search, copy and parse. */
#ifndef LURCHER_TEXT_H
#define LURCHER_TEXT_H

#include "model.h"

/* An expression over a long text follows this many bytes at each end. */
enum { TEXT_EDGE = 96 };

/* For a loop that runs down over a text that ends at `end`: steps over the middle. */
static inline size_t lurcher_skip_middle(size_t index, size_t end) {
  if (index <= TEXT_EDGE || index + TEXT_EDGE > end)
    return index;
  lurcher_loss(LOSS_MODEL);
  return TEXT_EDGE;
}

/* The index of the first concrete byte from `from` on, within LOOK_AHEAD and `limit`.
 * Bytes before it may be read even past a string's end: they have nodes, so they are mapped. */
size_t lurcher_symbolic_end(const void *text, size_t from, size_t limit);

/* strnlen, as an expression. */
lurcher_value lurcher_string_length(const char *text, size_t limit);

/* Offers the input that has `wanted` in place of a token that was cut out of it, followed by
 * what follows the token now. */
void lurcher_offer_text(const char *token, size_t size, const char *wanted, size_t wanted_size);

/* Whether two bytes are equal but for case. */
lurcher_value lurcher_same_letter(lurcher_value a, lurcher_value b);

struct byte_set {
  bool has[256];
};
struct byte_set lurcher_all_but(unsigned char c);
/* Whether the byte is in the set, as comparisons with the set's ranges. */
lurcher_value lurcher_in_set(lurcher_value byte, const struct byte_set *set);
/* The number of leading bytes in the set, which is `span` on this run. */
lurcher_value lurcher_span(const char *text, size_t span, size_t limit, const struct byte_set *set);

/* A number at the start of a text. */
struct number {
  lurcher_value value;  /* an integer or a float of the width asked for */
  lurcher_value length; /* 0 if there is no number */
  lurcher_value exists;
};
/* Neither reads more than `limit` bytes or skips spaces. `width`
 * is that of the integer that the caller keeps; it bounds how far the digits can grow. One that
 * fits a long is read as such, signed or not. */
struct number lurcher_parse_integer(const char *text, size_t limit, int base, unsigned width,
                                    bool is_signed);
struct number lurcher_parse_decimal(const char *text, size_t limit, unsigned width);
/* Steps over white space, and pins it. */
const char *lurcher_skip_spaces(const char *text);

#endif
