// The C library's functions that read numbers and formats. fuzz/format.c has the printf
// family's most common members.
#define _GNU_SOURCE
#include "memory/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A number is read up to the byte after it, even if it has no digits.
static void check_number(const char *text, const char *end, char **result, struct call call) {
  if (result) {
    check_range(result, sizeof *result, call);
    *result = (char *)end;
  }
  if (end == text) {
    while (isspace((unsigned char)*end))
      end++;
    end += *end == '+' || *end == '-';
  }
  check_range(text, (size_t)(end - text) + 1, call);
}

// The headers would choose between the versions of a name, so each is given by its symbol.
#define NUMBER_READER(type, name)                                                                  \
  type real_##name(const char *, char **, int) __asm__(#name);                                     \
  type CHECKED(name)(const char *text, char **result, int base) {                                  \
    char *end = (char *)text;                                                                      \
    type number = real_##name(text, &end, base);                                                   \
    check_number(text, end, result, CALLER);                                                       \
    return number;                                                                                 \
  }
#define NUMBER_READERS(prefix)                                                                     \
  NUMBER_READER(long, prefix##strtol)                                                              \
  NUMBER_READER(long long, prefix##strtoll)                                                        \
  NUMBER_READER(intmax_t, prefix##strtoimax)                                                       \
  NUMBER_READER(uintmax_t, prefix##strtoumax)

static long long read_decimal(const char *text, struct call call) {
  char *end;
  long long number = strtoll(text, &end, 10);
  check_number(text, end, NULL, call);
  return number;
}

static long read_long(const char *text, struct call call) {
  long long number = read_decimal(text, call);
  return number > LONG_MAX ? LONG_MAX : number < LONG_MIN ? LONG_MIN : (long)number;
}

int CHECKED(atoi)(const char *text) { return (int)read_long(text, CALLER); }
long CHECKED(atol)(const char *text) { return read_long(text, CALLER); }
long long CHECKED(atoll)(const char *text) { return read_decimal(text, CALLER); }

// Reads a conversion's length modifier, and returns the size of the integer that it names.
static size_t read_length(const char **format) {
  size_t size = sizeof(int);
  for (;; ++*format) {
    if (**format == 'h')
      size /= 2;
    else if (**format == 'L' || **format == 'q' || **format == 'j' ||
             !strncmp(*format - 1, "ll", 2))
      size = sizeof(long long);
    else if (**format == 'l' || **format == 'z' || **format == 't')
      size = sizeof(long);
    if (!**format || !strchr("hlLqjzt", **format))
      return size;
  }
}

// Returns the number at the format or, for a star, in the list.
static long read_count(const char **format, va_list *list) {
  if (**format == '*')
    return ++*format, va_arg(*list, int);
  long count = 0;
  for (; **format >= '0' && **format <= '9'; ++*format)
    count = (10 * count + **format - '0') & INT32_MAX;
  return count;
}

// Returns the end of a conversion, or NULL if the arguments after it cannot be found.
static const char *check_printed(const char *format, va_list *list, struct call call) {
  format += strspn(format, "#0- +'I");
  if (format[0] == '*' && isdigit((unsigned char)format[1]))
    return NULL;
  read_count(&format, list);
  long precision = *format == '.' ? (format++, read_count(&format, list)) : -1;
  const char *length = format;
  size_t size = read_length(&format);
  if (*format == 's' || *format == 'S' || *format == 'p' || *format == 'n') {
    const char *pointer = va_arg(*list, const char *);
    size_t limit = precision < 0 ? SIZE_MAX : (size_t)precision;
    if (pointer && *format == 'n')
      check_range(pointer, size, call);
    else if (pointer && *format == 's' && length == format)
      check_range(pointer, through_end(strnlen(pointer, limit), limit), call);
  } else if (*format && strchr("diouxXbBcC", *format)) {
    size > sizeof(int) ? (void)va_arg(*list, long long) : (void)va_arg(*list, int);
  } else if (*format && strchr("aAeEfFgG", *format)) {
    *length == 'L' ? (void)va_arg(*list, long double) : (void)va_arg(*list, double);
  } else if (*format != '%' && *format != 'm') {
    return NULL;
  }
  return format + 1;
}

void __lurcher_check_format(const char *format, va_list arguments, struct call call) {
  if (!format)
    return;
  check_string(format, call);
  va_list list;
  va_copy(list, arguments);
  while (format && (format = strchr(format, '%')))
    format = check_printed(format + 1, &list, call);
  va_end(list);
}

static int print_new(char **text, const char *format, va_list list, struct call call) {
  __lurcher_check_format(format, list, call);
  int size = vasprintf(text, format, list);
  if (size >= 0)
    __lurcher_set_site(*text, call);
  return size;
}

int CHECKED(vasprintf)(char **text, const char *format, va_list list) {
  return print_new(text, format, list, CALLER);
}

int CHECKED(asprintf)(char **text, const char *format, ...) {
  va_list list;
  va_start(list, format);
  int size = print_new(text, format, list, CALLER);
  va_end(list);
  return size;
}

// Checks what the first conversions of a format for scanf have written.
static void check_scanned(const char *format, int assigned, va_list *list, struct call call) {
  while (assigned > 0 && (format = strchr(format, '%'))) {
    bool discarded = *++format == '*';
    format += discarded;
    long width = read_count(&format, list);
    bool allocates = *format == 'm';
    format += allocates;
    size_t size = read_length(&format);
    char conversion = *format++;
    if (conversion == '[') {
      format += *format == '^';
      if (!*format || !(format = strchr(format + 1, ']')))
        return;
    } else if (!conversion || !strchr("diouxXaAeEfFgGscpn%", conversion)) {
      return;
    }
    if (discarded || conversion == '%')
      continue;
    const char *to = va_arg(*list, const char *);
    assigned -= conversion != 'n';
    if (allocates || conversion == 'p')
      size = sizeof to;
    else if (conversion == 's' || conversion == '[')
      size = strlen(to) + 1;
    else if (conversion == 'c')
      size = width ? (size_t)width : 1;
    check_range(to, size, call);
  }
}

#define SCAN(real, source, start)                                                                  \
  va_list list, again;                                                                             \
  start;                                                                                           \
  va_copy(again, list);                                                                            \
  int assigned = real(source, format, list);                                                       \
  check_scanned(format, assigned, &again, CALLER);                                                 \
  va_end(again);                                                                                   \
  va_end(list);                                                                                    \
  return assigned
#define SCANNER(type, name, v_name)                                                                \
  int real_##v_name(type, const char *, va_list) __asm__(#v_name);                                 \
  int CHECKED(name)(type source, const char *format, ...) {                                        \
    SCAN(real_##v_name, source, va_start(list, format));                                           \
  }                                                                                                \
  int CHECKED(v_name)(type source, const char *format, va_list arguments) {                        \
    SCAN(real_##v_name, source, va_copy(list, arguments));                                         \
  }
#define SCANNERS(prefix)                                                                           \
  SCANNER(const char *, prefix##sscanf, prefix##vsscanf)                                           \
  SCANNER(FILE *, prefix##fscanf, prefix##vfscanf)                                                 \
  int CHECKED(prefix##scanf)(const char *format, ...) {                                            \
    SCAN(real_##prefix##vfscanf, stdin, va_start(list, format));                                   \
  }

NUMBER_READERS()
SCANNERS(__isoc99_)
#if __GLIBC_PREREQ(2, 38)
NUMBER_READERS(__isoc23_)
SCANNERS(__isoc23_)
#endif
