// Checks the values and bytes that a library function is about to act on.
// instrument/uninit_calls.go lists the functions, and explains the letters of their rules.
#include "uninit/uninit.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_ARGUMENTS = 32, FIXED_ARGUMENTS = 3 };

struct call {
  const char *name;
  struct frame caller;
  size_t count;
  uint64_t values[MOST_ARGUMENTS];
  uint32_t origins[MOST_ARGUMENTS]; // 0 for a defined value
};

static bool is_sound(const struct call *call, uint32_t origin) {
  if (origin)
    __lurcher_note_use(origin, call->name, call->caller);
  return !origin;
}

static bool check_value(const struct call *call, size_t index) {
  return index < call->count && is_sound(call, call->origins[index]);
}

static void check_bytes(const struct call *call, const char *bytes, size_t size) {
  is_sound(call, __lurcher_first_undefined(bytes, size));
}

// Checks up to the first of two bytes, and no further than a limit.
static void check_until(const struct call *call, const char *text, size_t limit, char one,
                        char other) {
  size_t length = 0;
  while (length < limit && text[length] != one && text[length] != other)
    length++;
  check_bytes(call, text, length < limit ? length + 1 : limit);
}

static void check_comparison(const struct call *call, const char *left, const char *right,
                             size_t limit, bool strings) {
  size_t same = 0;
  while (same < limit && left[same] == right[same] && (left[same] || !strings))
    same++;
  size_t size = same < limit ? same + 1 : limit;
  check_bytes(call, left, size);
  check_bytes(call, right, size);
}

static void check_search(const struct call *call, const char *text, const char *sought) {
  for (size_t start = 0;; start++) {
    size_t same = 0;
    while (sought[same] && text[start + same] == sought[same])
      same++;
    if (!sought[same] || !text[start + same]) {
      check_bytes(call, text, start + same + (sought[same] != 0));
      return;
    }
  }
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whatever the base, a number's reader looks at least this far.
static void check_number(const struct call *call, const char *text) {
  size_t length = 0;
  while (text[length] == ' ')
    length++;
  length += text[length] == '-' || text[length] == '+';
  while (is_digit(text[length]))
    length++;
  check_bytes(call, text, length + 1);
}

static bool is_among(char c, const char *set) {
  while (*set && *set != c)
    set++;
  return *set;
}

// Gives up at a conversion that it does not know, such as one with a numbered argument.
static void check_format(const struct call *call, const char *format, size_t next) {
  check_until(call, format, SIZE_MAX, 0, 0);
  while (*format) {
    if (*format++ != '%')
      continue;
    size_t precision = SIZE_MAX;
    bool dotted = false, wide = false;
    for (; is_among(*format, "-+ #'0123456789.*hlLjzt"); format++) {
      wide |= *format == 'l';
      if (*format == '.') {
        dotted = true;
        precision = 0;
      } else if (*format == '*') {
        if (!check_value(call, next++))
          return;
        if (dotted)
          precision = (size_t)(int)call->values[next - 1];
      } else if (dotted && is_digit(*format)) {
        precision = 10 * precision + (size_t)(*format - '0');
      }
    }
    char conversion = *format++;
    if (conversion == 'c') {
      next++; // it is only copied
    } else if (is_among(conversion, "diouxXeEfFgGaApns")) {
      if (check_value(call, next) && conversion == 's' && !wide && call->values[next])
        check_until(call, (const char *)call->values[next], precision, 0, 0);
      next++;
    } else if (conversion != '%' && conversion != 'm') {
      return;
    }
  }
}

static void check_pointer(const struct call *call, char rule, size_t index) {
  const uint64_t *values = call->values + index;
  const char *first = (const char *)values[0], *second = (const char *)values[1];
  switch (rule) {
  case 's':
    return check_until(call, first, SIZE_MAX, 0, 0);
  case 'n':
    return check_until(call, first, values[1], 0, 0);
  case 'b':
    return check_bytes(call, first, values[1]);
  case 'w':
    // A stream in memory only copies.
    if (values[3] && ((FILE *)values[3])->_fileno >= 0)
      check_bytes(call, first, values[1] * values[2]);
    return;
  case 'c':
    return check_comparison(call, first, second, SIZE_MAX, true);
  case 'C':
    return check_comparison(call, first, second, values[2], true);
  case 'M':
    return check_comparison(call, first, second, values[2], false);
  case 'h':
    return check_until(call, first, SIZE_MAX, (char)values[1], 0);
  case 'H':
    return check_until(call, first, values[2], (char)values[1], (char)values[1]);
  case 'x':
    return check_search(call, first, second);
  case 'i':
    return check_number(call, first);
  case '1':
    return check_bytes(call, first, 1);
  case 'f':
    return check_format(call, first, index + 1);
  }
}

// Instrumented code calls this first, with each of the call's arguments as 64 bits.
void __lurcher_check_call(const char *name, const char *rules, uint64_t count, ...) {
  struct call call = {name, CALLER, count < MOST_ARGUMENTS ? count : MOST_ARGUMENTS, {0}, {0}};
  va_list arguments;
  va_start(arguments, count);
  for (size_t i = 0; i < call.count; i++) {
    call.values[i] = va_arg(arguments, uint64_t);
    if (__lurcher_context.arguments[FIXED_ARGUMENTS + i])
      call.origins[i] = __lurcher_context.argument_origins[2 * (FIXED_ARGUMENTS + i)];
  }
  va_end(arguments);
  bool sound = true;
  for (size_t i = 0; rules[i]; i++)
    sound &= rules[i] == '-' || check_value(&call, i);
  for (size_t i = 0; sound && rules[i]; i++)
    if (call.values[i])
      check_pointer(&call, rules[i], i);
}
