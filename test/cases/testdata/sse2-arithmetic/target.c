/* Saturating, packing, multiplying and summing SSE2 intrinsics. */
#define _GNU_SOURCE
#include <emmintrin.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  __m128i in[3];
  if (read(0, in, sizeof in) != sizeof in) return 1;
  __m128i sums = _mm_sad_epu8(in[0], _mm_set1_epi8(7));
  if (_mm_cvtsi128_si32(sums) != 1777) return 0;
  __m128i pairs = _mm_madd_epi16(in[1], _mm_set_epi16(1, 2, 3, 4, 5, 6, 1001, 77));
  if (_mm_cvtsi128_si32(pairs) != 1001 * 12345 + 77 * 321) return 0;
  __m128i packed = _mm_packus_epi16(_mm_srai_epi16(in[2], 2), _mm_setzero_si128());
  packed = _mm_adds_epu8(_mm_unpacklo_epi8(packed, _mm_srli_si128(packed, 4)), _mm_set1_epi8(3));
  if (_mm_cvtsi128_si64(packed) == 0x1122334455667788) abort();
  return 0;
}
