/* qsort and bsearch. They call the program's comparison on the same pairs as glibc,
 * whose qsort is a stable merge sort, so equal elements end in the same order. */
#include "model.h"

#include <stddef.h>
#include <string.h>

void MODEL(free)(void *block);
void *MODEL(malloc)(size_t size);

typedef int comparison(const void *, const void *, void *);
void REAL(qsort_r)(void *base, size_t count, size_t size, comparison *compare, void *context);

struct sort {
  size_t size;
  comparison *compare;
  void *context;
  char *scratch;
};

static void merge_sort(const struct sort *s, char *base, size_t count) {
  if (count < 2)
    return;
  char *middle = base + count / 2 * s->size, *end = base + count * s->size;
  merge_sort(s, base, count / 2);
  merge_sort(s, middle, count - count / 2);
  char *left = base, *right = middle, *out = s->scratch;
  for (; left < middle && right < end; out += s->size) {
    /* As a choice of address, the order would be a pin rather than a branch. */
    if (s->compare(left, right, s->context) <= 0) {
      memcpy(out, left, s->size);
      left += s->size;
      __asm__ volatile("");
    } else {
      memcpy(out, right, s->size);
      right += s->size;
    }
  }
  memmove(base + (out - s->scratch), left, middle - left);
  memcpy(base, s->scratch, out - s->scratch);
}

void MODEL(qsort_r)(void *base, size_t count, size_t size, comparison *compare, void *context) {
  if (count < 2 || size == 0)
    return;
  struct sort s = {size, compare, context, MODEL(malloc)(count * size)};
  if (s.scratch)
    merge_sort(&s, base, count);
  else
    REAL(qsort_r)(base, count, size, compare, context);
  MODEL(free)(s.scratch);
}

static int without_context(const void *a, const void *b, void *compare) {
  return ((int (*)(const void *, const void *))compare)(a, b);
}

void MODEL(qsort)(void *base, size_t count, size_t size,
                  int (*compare)(const void *, const void *)) {
  MODEL(qsort_r)(base, count, size, without_context, compare);
}

void *MODEL(bsearch)(const void *key, const void *base, size_t count, size_t size,
                     int (*compare)(const void *, const void *)) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = (low + high) / 2;
    char *element = (char *)base + middle * size;
    int order = compare(key, element);
    if (order == 0)
      return element;
    if (order < 0) {
      high = middle;
      __asm__ volatile("");
    } else {
      low = middle + 1;
    }
  }
  return NULL;
}
