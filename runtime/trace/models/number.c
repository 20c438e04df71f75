/* Expressions for numbers written as text. */
#include "text.h"

#include <string.h>

enum { MAX_DIGITS = 64, MAX_EXACT_DIGITS = 19, MAX_EXACT_POWER = 22, MAX_EXTENDED_POWER = 27 };

static lurcher_value is_digit(lurcher_value c, int base) {
  lurcher_value decimal = within(c, '0', '0' + smaller(base, 10) - 1);
  if (base <= 10)
    return decimal;
  return either(decimal, within(with(OP_OR, c, 0x20), 'a', 'a' + base - 11));
}

/* It is 0 for any other character. With a range below the base, a number splits into its
 * digits in only one way. */
static lurcher_value digit_value(lurcher_value c, int base) {
  lurcher_value value = lurcher_extract(c, 0, base <= 16 ? 4 : 5);
  if (base > 16)
    value = lurcher_ite(at_least(c, 'A'), with(OP_ADD, resized(value, 8), 9), with(OP_AND, c, 0xf));
  else if (base > 10)
    value = lurcher_ite(at_least(c, 'A'), with(OP_ADD, value, 9), value);
  return lurcher_ite(is_digit(c, base), value, lurcher_concrete(value.width, 0));
}

static lurcher_value append_digit(lurcher_value value, lurcher_value digit, int base) {
  if (base == 16)
    return lurcher_binary(OP_CONCAT, lurcher_extract(value, 0, 60), digit);
  return lurcher_binary(OP_ADD, with(OP_MUL, value, base), resized(digit, 64));
}

static lurcher_value is_sign(lurcher_value c) { return either(is(c, '-'), is(c, '+')); }

/* The number of digits in the largest integer of that width. */
static size_t digits_for(unsigned width, int base) {
  size_t count = 0;
  for (uint64_t largest = ~0ull >> (64 - width); largest; largest /= base)
    count++;
  return count;
}

/* Offers the input in which leading zeros give the `size` digits room to grow. */
static void offer_room(const char *digits, size_t size, size_t room) {
  char padded[MAX_DIGITS];
  memset(padded, '0', room - size);
  memcpy(padded + room - size, digits, size);
  lurcher_offer_text(digits, size, padded, room);
}

/* The digits from `start` on. Its value is a choice between the values of its
 * prefixes, by the first byte that is no digit, so it can gain and lose digits. If
 * `may_have_sign`, the first byte may turn into a sign. */
static struct number parse_digits(const char *text, size_t start, size_t limit, int base,
                                  unsigned width, bool may_have_sign) {
  lurcher_value prefix[MAX_DIGITS + 1], goes_on[MAX_DIGITS];
  lurcher_value sign = truth(false);
  size_t count = 0, longest = digits_for(width, base) + may_have_sign;
  prefix[0] = word(0);
  for (bool ended = false; count < MAX_DIGITS && start + count < limit; count++) {
    if (ended && (count >= longest || !lurcher_any_symbolic(text + start + count, 1)))
      break;
    lurcher_value c = byte_at(text, start + count), digit = digit_value(c, base);
    goes_on[count] = is_digit(c, base);
    if (count == 0 && may_have_sign) {
      sign = is_sign(c);
      goes_on[0] = either(goes_on[0], sign);
    }
    if (impossible(goes_on[count]))
      break;
    ended |= !goes_on[count].bits;
    prefix[count + 1] = append_digit(prefix[count], digit, base);
  }

  struct number number = {prefix[count], word(start + count), truth(false)};
  for (size_t i = count; i-- > 1;) {
    number.value = lurcher_ite(goes_on[i], number.value, prefix[i]);
    number.length = lurcher_ite(goes_on[i], number.length, word(start + i));
  }
  if (count > 0)
    number.exists = both(goes_on[0], either(negated(sign), count > 1 ? goes_on[1] : truth(false)));
  number.value = lurcher_ite(number.exists, number.value, word(0));
  number.length = lurcher_ite(number.exists, number.length, word(0));
  /* A terminator that the program wrote leaves the solver no room for more digits. */
  size_t first = start + sign.bits, room = digits_for(width, base);
  if (number.exists.bits && count < room && start + count < limit)
    offer_room(text + first, number.length.bits - first, room);
  return number;
}

static bool has_hex_prefix(const char *text, size_t limit) {
  return limit > 2 && text[0] == '0' && (text[1] | 0x20) == 'x' &&
         is_digit(lurcher_concrete(8, text[2]), 16).bits;
}

static lurcher_value signed_by(lurcher_value first, lurcher_value magnitude) {
  return lurcher_ite(is(first, '-'),
                     lurcher_binary(OP_SUB, lurcher_concrete(magnitude.width, 0), magnitude),
                     magnitude);
}

/* The C library gives the nearest 32-bit long for a number that is out of its range. */
static lurcher_value saturated(lurcher_value number, bool is_signed) {
  if (!is_signed)
    return lurcher_ite(within(number, -(uint64_t)UINT32_MAX, UINT32_MAX), number, word(UINT32_MAX));
  return lurcher_ite(within(number, INT32_MIN, INT32_MAX), number,
                     lurcher_ite(with(OP_SLT, number, 0), word(INT32_MIN), word(INT32_MAX)));
}

struct number lurcher_parse_integer(const char *text, size_t limit, int base, unsigned width,
                                    bool is_signed) {
  if (limit == 0)
    return (struct number){lurcher_concrete(width, 0), word(0), truth(false)};
  lurcher_value first = byte_at(text, 0);
  size_t sign = is_sign(first).bits, start = 0;
  /* What makes the prefix, and so the base, what it is on this run. */
  lurcher_value same_base = truth(true);
  if ((base == 0 || base == 16) && has_hex_prefix(text + sign, limit - sign)) {
    same_base =
        both(is(byte_at(text, sign), '0'), is(with(OP_OR, byte_at(text, sign + 1), 0x20), 'x'));
    if (sign)
      same_base = both(same_base, is_sign(first));
    start = sign + 2;
    base = 16;
  } else if (base == 0) {
    lurcher_value zero = sign < limit ? is(byte_at(text, sign), '0') : truth(false);
    base = zero.bits ? 8 : 10;
    same_base = zero.bits ? zero : negated(zero);
  }
  lurcher_pin(same_base);
  struct number number = parse_digits(text, start, limit, base, width, start == 0);
  number.value = WORD_BITS == 32 && width <= 32
                     ? resized(saturated(signed_by(first, number.value), is_signed), width)
                     : signed_by(first, resized(number.value, width));
  return number;
}

/* Reads the exponent at `*at`, if there is one, and adds its bytes to `shape`. */
static int parse_exponent(const char *text, size_t *at, size_t limit, lurcher_value *shape) {
  if (*at + 1 >= limit || (text[*at] | 0x20) != 'e')
    return 0;
  struct number exponent =
      lurcher_parse_integer(text + *at + 1, smaller(limit - *at - 1, 5), 10, 16, true);
  if (!exponent.exists.bits)
    return 0;
  for (size_t end = *at + 1 + exponent.length.bits; *at < end; ++*at)
    *shape = both(*shape, is(byte_at(text, *at), text[*at]));
  return (int16_t)exponent.value.bits;
}

/* While the digits, the point and the exponent stay where they are, the value is the
 * digits as an integer, times or over a power of ten: both are exact for numbers of
 * ordinary length, so the one rounding is strtod's. Otherwise it is read as an integer. */
struct number lurcher_parse_decimal(const char *text, size_t limit, unsigned width) {
  if (limit == 0)
    return (struct number){lurcher_concrete(width, 0), word(0), truth(false)};
  if (width == 32) {
    struct number number = lurcher_parse_decimal(text, limit, 64);
    number.value = lurcher_unary(OP_FCONVERT, number.value, width);
    return number;
  }
  lurcher_value first = byte_at(text, 0), digits = word(0);
  struct number whole = parse_digits(text, 0, limit, 10, width - 16, true);
  size_t at = is_sign(first).bits, count = 0;
  lurcher_value shape = at ? is_sign(first) : truth(true);
  int power = 0;
  for (bool fraction = false; at < limit && count < MAX_EXACT_DIGITS; at++) {
    lurcher_value c = byte_at(text, at), digit = is_digit(c, 10);
    if (digit.bits) {
      shape = both(shape, digit);
      digits = append_digit(digits, digit_value(c, 10), 10);
      count++;
      power -= fraction;
    } else if (c.bits == '.' && !fraction) {
      shape = both(shape, is(c, '.'));
      fraction = true;
    } else {
      break;
    }
  }
  if (count > 0)
    power += parse_exponent(text, &at, limit, &shape);
  if (at < limit)
    shape = both(shape, negated(is_digit(byte_at(text, at), 10)));
  if (at < limit && text[at] != '.')
    shape = both(shape, negated(is(byte_at(text, at), '.')));
  if (at < limit && (text[at] | 0x20) != 'e')
    shape = both(shape, negated(is(with(OP_OR, byte_at(text, at), 0x20), 'e')));
  lurcher_pin(shape);
  if (count == 0 || __builtin_abs(power) > (width == 64 ? MAX_EXACT_POWER : MAX_EXTENDED_POWER))
    shape = truth(false);

  lurcher_value scale = lurcher_unary(OP_UITOFP, word(1), width);
  for (int i = 0; i < __builtin_abs(power) && i < MAX_EXTENDED_POWER; i++)
    scale = lurcher_binary(OP_FMUL, scale, lurcher_unary(OP_UITOFP, word(10), width));
  lurcher_value value = lurcher_unary(OP_UITOFP, digits, width);
  if (power != 0)
    value = lurcher_binary(power < 0 ? OP_FDIV : OP_FMUL, value, scale);
  value = lurcher_ite(shape, value, lurcher_unary(OP_UITOFP, whole.value, width));
  lurcher_value exists = either(shape, whole.exists);
  lurcher_value sign = lurcher_concrete(width, (lurcher_bits)1 << (width - 1));

  return (struct number){
      lurcher_ite(both(exists, is(first, '-')), lurcher_binary(OP_XOR, value, sign), value),
      lurcher_ite(shape, word(at), whole.length), exists};
}

const char *lurcher_skip_spaces(const char *text) {
  lurcher_value spaces = truth(true);
  for (size_t count = 0; is_space(lurcher_concrete(8, *text)).bits; text++)
    if (count++ < TEXT_EDGE)
      spaces = both(spaces, is_space(byte_at(text, 0)));
  /* A digit is kept from becoming a space by the pin on the number's length. */
  if (*text < '0' || *text > '9')
    spaces = both(spaces, negated(is_space(byte_at(text, 0))));
  lurcher_pin(spaces);
  return text;
}
