// Quicker stand-ins for the printf family, where tools that dump a file spend most
// of their time. They write the same bytes, and leave to the C library whatever
// is unusual, is poisoned or does not fit. internal/instrument/format.go redirects the calls.
#define _GNU_SOURCE
#include "memory/memory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

__attribute__((weak)) extern char __libc_single_threaded;

// The longest number is in octal, with the zero of the alternate form.
enum { MAX_WIDTH = 1 << 16, MAX_DIGITS = 23 };

struct field {
  bool left, zeros, alternate, wide;
  char sign;
  int width, precision; // the precision is negative if there is none
  int unused_bits;      // of an integer's 64
};

// Each step returns the end of what it wrote, or NULL to give up.

// Pieces are short, and a call of the library's function would cost more.
__attribute__((no_builtin)) static char *repeat(char *to, char byte, long count) {
#pragma clang loop vectorize(disable) unroll(disable)
  for (; count > 0; count--)
    *to++ = byte;
  return to;
}

static char *put_text(char *to, const char *end, const struct field *field, const char *text,
                      long size) {
  long padding = field->width > size ? field->width - size : 0;
  if (size + padding > end - to || field->zeros)
    return NULL;
  to = repeat(to, ' ', field->left ? 0 : padding);
  memmove(to, text, (size_t)size);
  return repeat(to + size, ' ', field->left ? padding : 0);
}

static char *put_integer(char *to, const char *end, struct field *field, char conversion,
                         uint64_t value) {
  char digits[MAX_DIGITS], prefix[2], *last = digits + MAX_DIGITS, *first = last;
  int prefix_size = 0;
  value <<= field->unused_bits;
  if (conversion == 'd' || conversion == 'i') {
    int64_t number = (int64_t)value >> field->unused_bits;
    value = number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (number < 0 || field->sign)
      prefix[prefix_size++] = number < 0 ? '-' : field->sign;
  } else {
    value >>= field->unused_bits;
  }
  if (conversion == 'x' || conversion == 'X') {
    if (field->alternate && value)
      prefix[0] = '0', prefix[1] = conversion, prefix_size = 2;
    for (const char *set = conversion == 'x' ? "0123456789abcdef" : "0123456789ABCDEF"; value;
         value >>= 4)
      *--first = set[value & 15];
  } else if (conversion == 'o') {
    for (; value; value >>= 3)
      *--first = (char)('0' + (value & 7));
    if (field->alternate)
      *--first = '0';
  } else {
    for (; value; value /= 10)
      *--first = (char)('0' + value % 10);
  }
  long least = field->precision;
  if (least < 0)
    least =
        field->zeros && !field->left && field->width > prefix_size ? field->width - prefix_size : 1;
  long zeros = least > last - first ? least - (last - first) : 0;
  long size = prefix_size + zeros + (last - first);
  long padding = field->width > size ? field->width - size : 0;
  if (size + padding > end - to)
    return NULL;
  to = repeat(to, ' ', field->left ? 0 : padding);
  for (int i = 0; i < prefix_size; i++)
    *to++ = prefix[i];
  to = repeat(to, '0', zeros);
  while (first < last)
    *to++ = *(volatile char *)first++;
  return repeat(to, ' ', field->left ? padding : 0);
}

static int read_count(const char **format, va_list *list) {
  if (**format == '*')
    return ++*format, va_arg(*list, int);
  int count = 0;
  for (; **format >= '0' && **format <= '9' && count < MAX_WIDTH; ++*format)
    count = 10 * count + (**format - '0');
  return count;
}

// Returns the place of the conversion's letter.
static const char *read_field(const char *format, struct field *field, va_list *list) {
  for (;; format++) {
    if (*format == '0')
      field->zeros = true;
    else if (*format == '-')
      field->left = true;
    else if (*format == '#')
      field->alternate = true;
    else if (*format == '+' || *format == ' ')
      field->sign = field->sign == '+' ? '+' : *format;
    else
      break;
  }
  field->width = read_count(&format, list);
  if (field->width < 0)
    field->left = true, field->width = field->width > -MAX_WIDTH ? -field->width : MAX_WIDTH;
  if (*format == '.')
    format++, field->precision = read_count(&format, list);
  if (*format == 'h') {
    field->unused_bits = format[1] == 'h' ? 56 : 48;
    format += 1 + (format[1] == 'h');
  } else if (*format == 'l' || *format == 'z' || *format == 'j' || *format == 't') {
    bool doubled = *format == 'l' && format[1] == 'l';
    field->wide = true;
    field->unused_bits = doubled || *format == 'j' ? 0 : 64 - WORD_BITS;
    format += 1 + doubled;
  }
  return format;
}

static char *put_field(char *to, const char *end, const char **format, va_list *list) {
  struct field field = {.precision = -1, .unused_bits = 32};
  const char *start = *format, *letter = read_field(start, &field, list);
  *format = letter;
  if (field.width >= MAX_WIDTH || field.precision >= MAX_WIDTH)
    return NULL;
  switch (*letter) {
  case 'd':
  case 'i':
  case 'u':
  case 'x':
  case 'X':
  case 'o':
    return put_integer(to, end, &field, *letter,
                       field.unused_bits ? va_arg(*list, unsigned) : va_arg(*list, uint64_t));
  case 's': {
    const char *text = !field.wide ? va_arg(*list, const char *) : NULL;
    if (!text)
      return NULL;
    size_t limit = field.precision < 0 ? SIZE_MAX : (size_t)field.precision;
    size_t size = field.precision < 0 ? strlen(text) : strnlen(text, limit);
    return is_unpoisoned(text, through_end(size, limit))
               ? put_text(to, end, &field, text, (long)size)
               : NULL;
  }
  case 'c':
    return !field.wide ? put_text(to, end, &field, &(char){(char)va_arg(*list, int)}, 1) : NULL;
  case '%':
    return letter == start ? put_text(to, end, &field, "%", 1) : NULL;
  default:
    return NULL;
  }
}

// Returns the length, or -1 with the list untouched.
static int put_all(char *start, size_t room, const char *format, va_list arguments) {
  if (!start || !format)
    return -1;
  char *to = start, *end = start + (room < INT_MAX ? room : INT_MAX);
  const char *first = format;
  va_list list;
  va_copy(list, arguments);
  for (; to && *format; format++) {
    if (*format == '%')
      format++, to = put_field(to, end, &format, &list);
    else if (to < end)
      *to++ = *format;
    else
      to = NULL;
  }
  va_end(list);
  return to && is_unpoisoned(first, (size_t)(format - first) + 1) ? (int)(to - start) : -1;
}

// A short buffer's end is found first, so that the text can stop there and the run go on
// unharmed. A limit of SIZE_MAX stands for none.
static int put_string(char *text, size_t limit, const char *format, va_list list,
                      struct call call) {
  enum { SHORT = 512 };
  size_t tested = limit < SHORT ? limit : SHORT, room = __lurcher_room(text, tested, call);
  room = room < tested ? room : limit;
  int size = room ? put_all(text, room - 1, format, list) : -1;
  if (size >= 0) {
    text[size] = 0;
  } else {
    __lurcher_check_format(format, list, call);
    size = room == SIZE_MAX ? vsprintf(text, format, list) : vsnprintf(text, room, format, list);
  }
  if (size >= 0)
    check_range(text, through_end((size_t)size, limit), call);
  return size;
}

// This fills the stream's buffer as glibc's putc_unlocked macro does. A stream
// that must be flushed sooner shows no room.
static int put_stream(FILE *stream, const char *format, va_list list, struct call call) {
  long room = stream->_IO_write_end - stream->_IO_write_ptr;
  if (room > 0 && stream->_mode < 0 && &__libc_single_threaded && __libc_single_threaded) {
    int size = put_all(stream->_IO_write_ptr, (size_t)room, format, list);
    if (size >= 0)
      return stream->_IO_write_ptr += size, size;
  }
  __lurcher_check_format(format, list, call);
  return vfprintf(stream, format, list);
}

// Defines a function whose last parameters are a format and its arguments, and its v form.
#define PRINTER(name, call, ...)                                                                   \
  int __lurcher_v##name(__VA_ARGS__ __VA_OPT__(, ) const char *format, va_list list) {             \
    return call;                                                                                   \
  }                                                                                                \
  int __lurcher_##name(__VA_ARGS__ __VA_OPT__(, ) const char *format, ...) {                       \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    int size = call;                                                                               \
    va_end(list);                                                                                  \
    return size;                                                                                   \
  }

PRINTER(printf, put_stream(stdout, format, list, CALLER))
PRINTER(fprintf, put_stream(stream, format, list, CALLER), FILE *stream)
PRINTER(sprintf, put_string(text, SIZE_MAX, format, list, CALLER), char *text)
PRINTER(snprintf, put_string(text, limit, format, list, CALLER), char *text, size_t limit)
