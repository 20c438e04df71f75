// SHA-1 (FIPS 180-4), by which libFuzzer names files. The user's program may have no library for
// it.
#include "standalone/standalone.h"

#include <stdio.h>

static uint32_t rotate(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

static uint8_t padded_byte(const uint8_t *data, size_t size, size_t padded, size_t at) {
  if (at <= size)
    return at < size ? data[at] : 0x80;
  return at + 8 < padded ? 0 : (uint8_t)((uint64_t)size * 8 >> 8 * (padded - 1 - at));
}

static void compress(uint32_t state[5], uint32_t words[80]) {
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
  for (int i = 0; i < 80; i++) {
    if (i >= 16)
      words[i] = rotate(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);
    uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                     : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                     : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                              : (b ^ c ^ d) + 0xca62c1d6;
    uint32_t next = rotate(a, 5) + mixed + e + words[i];
    e = d, d = c, c = rotate(b, 30), b = a, a = next;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

void __lurcher_sha1(const uint8_t *data, size_t size, char hex[41]) {
  uint32_t state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  size_t padded = (size + 8) / 64 * 64 + 64;
  for (size_t block = 0; block < padded; block += 64) {
    uint32_t words[80] = {0};
    for (size_t i = 0; i < 64; i++)
      words[i / 4] = words[i / 4] << 8 | padded_byte(data, size, padded, block + i);
    compress(state, words);
  }
  for (int i = 0; i < 5; i++)
    snprintf(hex + 8 * i, 9, "%08x", state[i]);
}
