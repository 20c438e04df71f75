/* Formatting into memory. The bytes that %s and %c copy keep their nodes; the rest
 * of the text is concrete. */
#include "text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int __vsnprintf_chk(char *to, size_t size, int flag, size_t room, const char *format, va_list);
int __vsprintf_chk(char *to, int flag, size_t room, const char *format, va_list);
int __vasprintf_chk(char **to, int flag, const char *format, va_list);

/* The argument index of a form that takes a va_list, whose nodes are not known. */
enum { UNKNOWN = 0, MAX_DIRECTIVE = 32 };

struct output {
  char *text;
  size_t size, at;
  unsigned index;        /* of the next argument */
  lurcher_value length;  /* of the whole text, as its strings decide it */
  lurcher_value *growth; /* what its numbers could add to that, if anyone asks */
};

static lurcher_value next_argument(struct output *out, unsigned width, uint64_t bits) {
  if (out->index == UNKNOWN)
    return lurcher_concrete(width, bits);
  return lurcher_argument(out->index++, width, bits);
}

static void copy_string(struct output *out, const char *string, size_t limit, size_t printed,
                        bool left_aligned) {
  lurcher_value length = lurcher_string_length(string, limit);
  size_t at = out->at + (left_aligned ? 0 : printed - (size_t)length.bits);
  if (at < out->size)
    lurcher_copy(out->text + at, string, smaller(length.bits, out->size - at));
  lurcher_pin(is(length, length.bits));
  if (length.node && printed == length.bits)
    out->length = lurcher_binary(OP_ADD, with(OP_SUB, out->length, printed), length);
}

/* The characters of a number that a directive without flags prints. */
static lurcher_value decimal_length(lurcher_value number, bool is_signed) {
  lurcher_value negative = is_signed ? with(OP_SLT, number, 0) : truth(false), length = word(1);
  number = lurcher_ite(negative, lurcher_binary(OP_SUB, lurcher_concrete(number.width, 0), number),
                       number);
  uint64_t power = 1, most = ~0ull >> (64 - number.width);
  for (uint64_t digits = 2; power <= most / 10; digits++)
    length = lurcher_ite(at_least(number, power *= 10), word(digits), length);
  return lurcher_binary(OP_ADD, length, resized(negative, 64));
}

static unsigned integer_width(const char *directive) {
  return strstr(directive, "ll") || strpbrk(directive, "Lqj") ? 64
         : strpbrk(directive, "lztp")                         ? WORD_BITS
                                                              : 32;
}

static void follow_integer(struct output *out, const char *directive, va_list *arguments,
                           int printed) {
  unsigned width = integer_width(directive);
  uint64_t bits = width == 64 ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
  size_t modifiers = strspn(directive + 1, "ljzt");
  char conversion = directive[1 + modifiers];
  if (!out->growth || !strchr("diu", conversion)) {
    out->index += out->index != UNKNOWN;
    return;
  }
  lurcher_value number = next_argument(out, width, bits);
  lurcher_value length = agreed(decimal_length(number, conversion != 'u'), printed);
  *out->growth = lurcher_binary(OP_ADD, *out->growth, with(OP_SUB, length, printed));
}

/* Follows one directive of `size` bytes. Returns false for one that it cannot. */
static bool follow(struct output *out, const char *format, size_t size, va_list *arguments) {
  char directive[MAX_DIRECTIVE], conversion = format[size - 1];
  if (size >= sizeof directive || !conversion || !strchr("diouxXpeEfFgGaAcs%", conversion))
    return false;
  memcpy(directive, format, size);
  directive[size] = '\0';
  va_list copy;
  va_copy(copy, *arguments);
  int printed = vsnprintf(NULL, 0, directive, copy);
  va_end(copy);
  if (printed < 0)
    return false;

  bool left_aligned = strchr(directive, '-'), wide = strchr(directive, 'l');
  const char *point = strchr(directive, '.');
  long precision = point ? atol(point + 1) : -1;
  for (const char *star = directive; (star = strchr(star + 1, '*'));) {
    int given = va_arg(*arguments, int);
    lurcher_pin(next_argument(out, 32, given));
    if (star[-1] == '.')
      precision = given;
    else
      left_aligned |= given < 0;
  }

  if (conversion == 's') {
    const char *string = va_arg(*arguments, char *);
    lurcher_pin(next_argument(out, WORD_BITS, (uintptr_t)string));
    if (string && !wide)
      copy_string(out, string, precision < 0 ? SIZE_MAX : (size_t)precision, printed, left_aligned);
  } else if (conversion == 'c') {
    lurcher_value c = next_argument(out, 32, va_arg(*arguments, int));
    size_t at = out->at + (left_aligned ? 0 : printed - 1);
    if (at < out->size && !wide)
      lurcher_store(out->text + at, resized(c, 8));
  } else if (strchr("diouxXp", conversion)) {
    follow_integer(out, directive, arguments, printed);
  } else if (conversion != '%') {
    if (strchr(directive, 'L'))
      (void)va_arg(*arguments, long double);
    else
      (void)va_arg(*arguments, double);
    out->index += out->index != UNKNOWN;
  }
  out->at += printed;
  return true;
}

/* Describes a text of `printed` characters, of which `room` held the start and a NUL.
 * `growth`, if it is given, receives the characters that other numbers would add. */
static lurcher_value describe(char *text, size_t room, int printed, unsigned index,
                              const char *format, va_list *arguments, lurcher_value *growth) {
  if (printed < 0)
    return lurcher_concrete(32, printed);
  struct output out = {text,  room ? smaller(printed, room - 1) : 0, 0, index, word(printed),
                       growth};
  lurcher_clear(text, room ? out.size + 1 : 0);
  if (!lurcher_tracing || !strpbrk(format, growth ? "scdiu" : "sc"))
    return resized(out.length, 32);
  int saved = errno;
  for (const char *percent; (percent = strchr(format, '%'));) {
    out.at += percent - format;
    size_t size = strspn(percent + 1, "#0-+ '123456789.*hlLqjzt") + 2;
    if (!follow(&out, percent, size, arguments))
      break;
    format = percent + size;
  }
  errno = saved;
  return resized(out.length, 32);
}

/* One call of the family: `size` is SIZE_MAX for sprintf, and `flag` is -1 unless fortified. */
static lurcher_value print(char *to, size_t size, int flag, size_t room, unsigned index,
                           const char *format, va_list arguments) {
  lurcher_value address = ARGUMENT(0, to);
  va_list again;
  va_copy(again, arguments);
  int printed;
  if (size == SIZE_MAX)
    printed = flag < 0 ? vsprintf(to, format, arguments)
                       : __vsprintf_chk(to, flag, room, format, arguments);
  else
    printed = flag < 0 ? vsnprintf(to, size, format, arguments)
                       : __vsnprintf_chk(to, size, flag, room, format, arguments);
  lurcher_value limit = size == SIZE_MAX ? word(size) : ARGUMENT(1, size);
  lurcher_value growth = word(0);
  lurcher_value length =
      describe(to, size, printed, index, format, &again, size == SIZE_MAX ? &growth : NULL);
  va_end(again);
  if (printed >= 0 && size > 0) {
    lurcher_value whole = lurcher_binary(OP_ADD, resized(length, 64), with(OP_ADD, growth, 1));
    lurcher_range(address, lurcher_ite(lurcher_binary(OP_ULT, whole, limit), whole, limit), true);
  }
  return length;
}

static lurcher_value print_new(char **to, int flag, unsigned index, const char *format,
                               va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int printed = __vasprintf_chk(to, flag, format, arguments);
  if (printed >= 0) {
    lurcher_clear(to, sizeof *to);
    lurcher_new_block(*to, word(printed + 1));
  }
  lurcher_value length =
      describe(printed < 0 ? NULL : *to, SIZE_MAX, printed, index, format, &again, NULL);
  va_end(again);
  return length;
}

#define UNWRAP(...) __VA_ARGS__
/* Defines a variadic form, whose first variadic argument has `index`, and its va_list form. */
#define FORMS(name, list_name, index, parameters, printer, ...)                                    \
  int MODEL(name)(UNWRAP parameters, const char *format, ...) {                                    \
    ENTER(name);                                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    lurcher_value length = printer(__VA_ARGS__, index, format, arguments);                         \
    va_end(arguments);                                                                             \
    RETURN(name, int, length);                                                                     \
  }                                                                                                \
  int MODEL(list_name)(UNWRAP parameters, const char *format, va_list arguments) {                 \
    ENTER(list_name);                                                                              \
    RETURN(list_name, int, printer(__VA_ARGS__, UNKNOWN, format, arguments));                      \
  }

FORMS(sprintf, vsprintf, 2, (char *to), print, to, SIZE_MAX, -1, 0)
FORMS(snprintf, vsnprintf, 3, (char *to, size_t size), print, to, size, -1, 0)
FORMS(asprintf, vasprintf, 2, (char **to), print_new, to, 0)
FORMS(__sprintf_chk, __vsprintf_chk, 4, (char *to, int flag, size_t room), print, to, SIZE_MAX,
      flag, room)
FORMS(__snprintf_chk, __vsnprintf_chk, 5, (char *to, size_t size, int flag, size_t room), print, to,
      size, flag, room)
FORMS(__asprintf_chk, __vasprintf_chk, 3, (char **to, int flag), print_new, to, flag)
