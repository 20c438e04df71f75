/* strtol, strtod and their kin. */
#include "text.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Where the number starts, or null if nothing symbolic decided the real result. */
static const char *symbolic_start(const char *text, const char *stop) {
  lurcher_pin(ARGUMENT(0, text));
  size_t spaces = strspn(text, " \t\n\v\f\r"), used = stop - text;
  if (!lurcher_any_symbolic(text, (used > spaces ? used : spaces) + 1))
    return NULL;
  return lurcher_skip_spaces(text);
}

/* Sets the caller's end pointer, which the real function put at `stop`. */
static void set_end(char **end, const char *text, const char *start, const struct number *number,
                    char *stop) {
  lurcher_value address = pointer(stop);
  if (number) {
    /* The solver tries first with the digits where they are. */
    lurcher_pin(is(number->length, number->length.bits));
    address = agreed(
        lurcher_ite(number->exists, with(OP_ADD, number->length, (uintptr_t)start), pointer(text)),
        (uintptr_t)stop);
  }
  if (end) {
    *end = stop;
    store_word(end, address);
  }
}

static lurcher_value describe_integer(const char *text, char **end, int base, unsigned width,
                                      bool is_signed, uint64_t real, char *stop) {
  if (!stop) /* the base is not valid, and glibc sets no end */
    return lurcher_concrete(width, real);
  const char *start = symbolic_start(text, stop);
  if (!start) {
    set_end(end, text, text, NULL, stop);
    return lurcher_concrete(width, real);
  }
  struct number number = lurcher_parse_integer(start, SIZE_MAX, base, width, is_signed);
  set_end(end, text, start, &number, stop);
  return agreed(number.value, real);
}

#define INTEGER(name, type)                                                                        \
  type MODEL(name)(const char *text, char **end, int base) {                                       \
    ENTER(name);                                                                                   \
    lurcher_pin(ARGUMENT(2, base));                                                                \
    char *stop = NULL;                                                                             \
    type real = name(text, &stop, base);                                                           \
    RETURN(name, type,                                                                             \
           describe_integer(text, end, base, 8 * sizeof real, (type) - 1 < 0, real, stop));        \
  }

INTEGER(strtol, long)
INTEGER(strtoll, long long)
SAME_MODEL(strtoq, strtoll);
SAME_MODEL(strtoimax, strtoll);
INTEGER(strtoul, unsigned long)
INTEGER(strtoull, unsigned long long)
SAME_MODEL(strtouq, strtoull);
SAME_MODEL(strtoumax, strtoull);

#if __GLIBC_PREREQ(2, 38)
/* The forms for C23, which accept "0b". */
long __isoc23_strtol(const char *text, char **end, int base);
unsigned long __isoc23_strtoul(const char *text, char **end, int base);
long long __isoc23_strtoll(const char *text, char **end, int base);
unsigned long long __isoc23_strtoull(const char *text, char **end, int base);

INTEGER(__isoc23_strtol, long)
INTEGER(__isoc23_strtoll, long long)
SAME_MODEL(__isoc23_strtoimax, __isoc23_strtoll);
INTEGER(__isoc23_strtoul, unsigned long)
INTEGER(__isoc23_strtoull, unsigned long long)
SAME_MODEL(__isoc23_strtoumax, __isoc23_strtoull);
#endif

#define DECIMAL(name, type, reader)                                                                \
  type MODEL(name)(const char *text) {                                                             \
    ENTER(name);                                                                                   \
    char *stop;                                                                                    \
    type real = (type)reader(text, &stop, 10);                                                     \
    RETURN(name, type, describe_integer(text, NULL, 10, 8 * sizeof real, true, real, stop));       \
  }

DECIMAL(atoi, int, strtol)
DECIMAL(atol, long, strtol)
DECIMAL(atoll, long long, strtoll)

/* `real` points to the real function's float, of `size` bytes with any padding. */
static lurcher_value describe_real(const char *text, char **end, const void *real, size_t size,
                                   char *stop) {
  unsigned width = size > sizeof(double) ? TRACE_EXTENDED : size * 8;
  lurcher_bits bits = 0;
  memcpy(&bits, real, width / 8);
  const char *start = symbolic_start(text, stop);
  if (!start) {
    set_end(end, text, text, NULL, stop);
    return lurcher_concrete(width, bits);
  }
  struct number number = lurcher_parse_decimal(start, SIZE_MAX, width);
  set_end(end, text, start, &number, stop);
  return agreed(number.value, bits);
}

#define REAL(name, type, parameters, end, call)                                                    \
  type MODEL(name) parameters {                                                                    \
    ENTER(name);                                                                                   \
    char *stop;                                                                                    \
    type real = call;                                                                              \
    lurcher_return(MODEL(name), describe_real(text, end, &real, sizeof real, stop));               \
    return real;                                                                                   \
  }

REAL(strtod, double, (const char *text, char **end), end, strtod(text, &stop))
REAL(strtof, float, (const char *text, char **end), end, strtof(text, &stop))
REAL(strtold, long double, (const char *text, char **end), end, strtold(text, &stop))
REAL(atof, double, (const char *text), NULL, strtod(text, &stop))
REAL(strtod_l, double, (const char *text, char **end, locale_t in), end, strtod_l(text, &stop, in))
REAL(strtof_l, float, (const char *text, char **end, locale_t in), end, strtof_l(text, &stop, in))
REAL(strtold_l, long double, (const char *text, char **end, locale_t in), end,
     strtold_l(text, &stop, in))
