/* memcmp, strcmp and their kin. A result is "equal ? 0 : less ? negative :
 * positive", so a test for equality is one goal however long the operands are. */
#include "source.h"
#include "text.h"

#include <string.h>
#include <strings.h>

enum { PAGE = 4096, MAX_COMPARED = 512 };

struct comparison {
  const char *a, *b;
  size_t limit;
  bool ends_at_nul, any_case, limit_varies;
};

static bool is_letter(lurcher_bits c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

lurcher_value lurcher_same_letter(lurcher_value a, lurcher_value b) {
  if (a.node && b.node)
    return lurcher_binary(OP_EQ, lower_case(a), lower_case(b));
  lurcher_value known = a.node ? b : a, other = a.node ? a : b;
  if (is_letter(known.bits))
    return is(with(OP_OR, other, 0x20), known.bits | 0x20);
  return is(other, known.bits);
}

static bool differ(const struct comparison *c, size_t i) {
  unsigned char a = c->a[i], b = c->b[i];
  return a != b && !(c->any_case && is_letter(a) && (a ^ b) == 0x20);
}

/* The index of the byte that decided on this run, or the limit. */
static size_t deciding_index(const struct comparison *c) {
  size_t i = 0;
  while (i < c->limit && !differ(c, i) && (c->a[i] || !c->ends_at_nul))
    i++;
  return i;
}

/* Whether a string's byte can be read, given that the one before it could. */
static bool readable(const char *byte, bool ended) {
  return !ended || (uintptr_t)byte % PAGE != 0 || lurcher_any_symbolic(byte, 1);
}

/* The number of bytes that can decide on some input: up to where concrete bytes do. */
static size_t extent(const struct comparison *c, size_t decided) {
  bool a_ended = false, b_ended = false;
  size_t end = smaller(c->limit, decided + MAX_COMPARED / 2);
  for (size_t i = decided; i < end; i++) {
    if (!readable(c->a + i, a_ended) || !readable(c->b + i, b_ended))
      return i;
    bool a_known = !byte_at(c->a, i).node, b_known = !byte_at(c->b, i).node;
    if (a_known && b_known && differ(c, i))
      return i + 1;
    if (!c->ends_at_nul)
      continue;
    if ((a_known && !c->a[i]) || (b_known && !c->b[i]) ||
        (!a_known && !b_known && i >= decided + LOOK_AHEAD))
      return i + 1;
    a_ended |= !c->a[i];
    b_ended |= !c->b[i];
  }
  return end;
}

struct order {
  lurcher_value equal, less;
};

/* Puts `size` bytes at `index` in front of the order of what follows them. */
static struct order prepend(const struct comparison *c, size_t index, size_t size,
                            struct order rest) {
  lurcher_value a = lurcher_load(c->a + index, size), b = lurcher_load(c->b + index, size);
  lurcher_value same = c->any_case ? lurcher_same_letter(a, b) : lurcher_binary(OP_EQ, a, b);
  if (c->ends_at_nul && size == 1) {
    lurcher_value ended = is(a.node ? b : a, 0);
    rest = (struct order){either(ended, rest.equal), both(negated(ended), rest.less)};
  }
  if (c->any_case) {
    a = lower_case(a);
    b = lower_case(b);
  } else if (size > 1) {
    a = lurcher_unary(OP_BSWAP, a, a.width);
    b = lurcher_unary(OP_BSWAP, b, b.width);
  }
  return (struct order){both(same, rest.equal),
                        either(lurcher_binary(OP_ULT, a, b), both(same, rest.less))};
}

static struct order order_of(const struct comparison *c, size_t start, size_t end) {
  /* A concrete string has no NUL before the extent's last byte, so words will do. */
  bool by_words =
      !c->any_case && (!c->ends_at_nul || !lurcher_any_symbolic(c->a + start, end - start) ||
                       !lurcher_any_symbolic(c->b + start, end - start));
  struct order order = {truth(true), truth(false)};
  while (end > start) {
    size_t left = end - start;
    size_t size = !by_words ? 1 : smaller(left & -left, 8);
    end -= size;
    order = prepend(c, end, size, order);
  }
  return order;
}

void lurcher_offer_text(const char *token, size_t size, const char *wanted, size_t wanted_size) {
  int64_t start = lurcher_input_offset(byte_at(token, 0));
  if (start < 0 || lurcher_input_offset(byte_at(token, size - 1)) != start + (int64_t)size - 1)
    return;
  int delimiter, present;
  lurcher_value length;
  if (!lurcher_peek_input(start + size, &delimiter, &length))
    return;
  size_t written = wanted_size + (delimiter != EOF);
  lurcher_value goal = delimiter == EOF ? is(length, start + written) : truth(true);
  if (delimiter != EOF && (int64_t)(start + written) > (int64_t)length.bits)
    goal = at_least(length, start + written);
  for (size_t i = 0; i < written && lurcher_peek_input(start + i, &present, &length); i++) {
    lurcher_value byte = lurcher_input(start + i, present == EOF ? 0 : present);
    goal = both(goal, is(byte, i < wanted_size ? wanted[i] : delimiter));
  }
  lurcher_branch(goal);
}

/* A token that was cut out of the input has a concrete terminator, so no bytes make
 * it equal to a word of another length. */
static void offer_word(const char *token, const char *wanted, bool possible) {
  size_t size = strnlen(token, LOOK_AHEAD), wanted_size = strnlen(wanted, LOOK_AHEAD);
  if (size != 0 && size != wanted_size && size != LOOK_AHEAD && wanted_size != LOOK_AHEAD &&
      !(possible && byte_at(token, size).node))
    lurcher_offer_text(token, size, wanted, wanted_size);
}

/* The length of a word that may be read only as far as its page goes, or 0 if it has no end. */
static size_t word_size(const char *text) {
  size_t most = smaller(LOOK_AHEAD, PAGE - (uintptr_t)text % PAGE), size = strnlen(text, most);
  return size < most ? size : 0;
}

/* The same for a comparison of some bytes, as which clang compiles strcmp on an array, and
 * libstdc++ compares strings. Only a token that ends in a concrete NUL counts. */
static void offer_whole_word(const char *token, const char *wanted) {
  size_t size = word_size(token);
  if (size && word_size(wanted) && !byte_at(token, size).node)
    offer_word(token, wanted, false);
}

static lurcher_value describe(const struct comparison *c, int real) {
  size_t decided = deciding_index(c), read = smaller(decided + 1, c->limit);
  bool a_symbolic = lurcher_any_symbolic(c->a, read), b_symbolic = lurcher_any_symbolic(c->b, read);
  if (!a_symbolic && !b_symbolic)
    return lurcher_concrete(32, real);
  size_t end = extent(c, decided), start = end - smaller(end, MAX_COMPARED);
  if (start)
    lurcher_loss(LOSS_MODEL);
  struct order order = order_of(c, start, end);
  const char *token = a_symbolic ? c->a : c->b, *wanted = a_symbolic ? c->b : c->a;
  if (a_symbolic != b_symbolic) {
    if (c->ends_at_nul && c->limit == SIZE_MAX)
      offer_word(token, wanted, !impossible(order.equal));
    else if (c->limit_varies || impossible(order.equal) || c->limit == word_size(wanted) + 1)
      offer_whole_word(token, wanted);
  }
  /* Only the sign is specified, so any value will do for the side not taken. */
  lurcher_value sign = lurcher_ite(order.less, lurcher_concrete(32, real < 0 ? real : -1),
                                   lurcher_concrete(32, real > 0 ? real : 1));
  return agreed(lurcher_ite(order.equal, lurcher_concrete(32, 0), sign), real);
}

int MODEL(memcmp)(const void *a, const void *b, size_t size) {
  ENTER(memcmp);
  lurcher_value limit = ARGUMENT(2, size);
  lurcher_range(ARGUMENT(0, a), limit, false);
  lurcher_range(ARGUMENT(1, b), limit, false);
  lurcher_pin(limit);
  struct comparison c = {a, b, size, false, false, limit.node};
  RETURN(memcmp, int, describe(&c, memcmp(a, b, size)));
}
SAME_MODEL(bcmp, memcmp);
SAME_MODEL(__memcmpeq, memcmp);

static lurcher_value compare_strings(const char *a, const char *b, lurcher_value limit,
                                     bool any_case, int real) {
  lurcher_pin(ARGUMENT(0, a));
  lurcher_pin(ARGUMENT(1, b));
  lurcher_pin(limit);
  return describe(&(struct comparison){a, b, limit.bits, true, any_case, limit.node}, real);
}

int MODEL(strcmp)(const char *a, const char *b) {
  ENTER(strcmp);
  RETURN(strcmp, int, compare_strings(a, b, word(SIZE_MAX), false, strcmp(a, b)));
}

int MODEL(strcoll)(const char *a, const char *b) {
  ENTER(strcoll);
  RETURN(strcoll, int, compare_strings(a, b, word(SIZE_MAX), false, strcoll(a, b)));
}

int MODEL(strncmp)(const char *a, const char *b, size_t limit) {
  ENTER(strncmp);
  RETURN(strncmp, int, compare_strings(a, b, ARGUMENT(2, limit), false, strncmp(a, b, limit)));
}

int MODEL(strcasecmp)(const char *a, const char *b) {
  ENTER(strcasecmp);
  RETURN(strcasecmp, int, compare_strings(a, b, word(SIZE_MAX), true, strcasecmp(a, b)));
}

int MODEL(strncasecmp)(const char *a, const char *b, size_t limit) {
  ENTER(strncasecmp);
  RETURN(strncasecmp, int,
         compare_strings(a, b, ARGUMENT(2, limit), true, strncasecmp(a, b, limit)));
}
