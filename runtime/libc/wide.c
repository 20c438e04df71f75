/* Wide strings. They are rare in input, so each character is a branch. */
#include "model.h"

#include <stdint.h>
#include <string.h>
#include <wchar.h>

size_t MODEL(wcsnlen)(const wchar_t *text, size_t limit) {
  size_t length = 0;
  /* Volatile, or the optimiser could turn the loop into a call of this model. */
  while (length < limit && ((const volatile wchar_t *)text)[length])
    length++;
  return length;
}

size_t MODEL(wcslen)(const wchar_t *text) { return MODEL(wcsnlen)(text, SIZE_MAX); }

wchar_t *MODEL(wmemchr)(const wchar_t *text, wchar_t c, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (text[i] == c)
      return (wchar_t *)text + i;
  return NULL;
}

wchar_t *MODEL(wcschr)(const wchar_t *text, wchar_t c) {
  for (; *text != c; text++)
    if (!*text)
      return NULL;
  return (wchar_t *)text;
}

int MODEL(wmemcmp)(const wchar_t *a, const wchar_t *b, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (a[i] != b[i])
      return a[i] < b[i] ? -1 : 1;
  return 0;
}

int MODEL(wcsncmp)(const wchar_t *a, const wchar_t *b, size_t limit) {
  for (size_t i = 0; i < limit; i++) {
    if (a[i] != b[i])
      return a[i] < b[i] ? -1 : 1;
    if (!a[i])
      break;
  }
  return 0;
}

int MODEL(wcscmp)(const wchar_t *a, const wchar_t *b) { return MODEL(wcsncmp)(a, b, SIZE_MAX); }

wchar_t *MODEL(wmemmove)(wchar_t *to, const wchar_t *from, size_t count) {
  return memmove(to, from, count * sizeof *to);
}

wchar_t *MODEL(wmemcpy)(wchar_t *to, const wchar_t *from, size_t count) {
  return MODEL(wmemmove)(to, from, count);
}

wchar_t *MODEL(wcscpy)(wchar_t *to, const wchar_t *from) {
  return MODEL(wmemmove)(to, from, MODEL(wcslen)(from) + 1);
}
