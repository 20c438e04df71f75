/* Byte order and integer helpers, for the calls that clang does not inline. */
#include "model.h"

#include <stdint.h>
#include <stdlib.h>

uint32_t MODEL(ntohl)(uint32_t x) { return __builtin_bswap32(x); }
uint32_t MODEL(htonl)(uint32_t x) { return __builtin_bswap32(x); }
uint16_t MODEL(ntohs)(uint16_t x) { return __builtin_bswap16(x); }
uint16_t MODEL(htons)(uint16_t x) { return __builtin_bswap16(x); }

/* Unsigned negation, because the least integer is its own absolute value. */
int MODEL(abs)(int x) { return x < 0 ? (int)-(unsigned)x : x; }
long MODEL(labs)(long x) { return x < 0 ? (long)-(unsigned long)x : x; }
long long MODEL(llabs)(long long x) { return x < 0 ? (long long)-(unsigned long long)x : x; }
intmax_t MODEL(imaxabs)(intmax_t x) { return MODEL(llabs)(x); }

div_t MODEL(div)(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t MODEL(ldiv)(long a, long b) { return (ldiv_t){a / b, a % b}; }
lldiv_t MODEL(lldiv)(long long a, long long b) { return (lldiv_t){a / b, a % b}; }

int MODEL(ffsl)(long x) { return x ? __builtin_ctzl(x) + 1 : 0; }
int MODEL(ffsll)(long long x) { return x ? __builtin_ctzll(x) + 1 : 0; }
int MODEL(ffs)(int x) { return MODEL(ffsl)(x); }

void MODEL(swab)(const char *from, char *to, long size) {
  for (long i = 0; i + 1 < size; i += 2) {
    char first = from[i];
    to[i] = from[i + 1];
    to[i + 1] = first;
  }
}

int MODEL(toascii)(int c) { return c & 0x7f; }
