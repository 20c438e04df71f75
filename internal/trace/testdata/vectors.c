#include "observe.h"
#include <tmmintrin.h>

NOINLINE static void observe_vector(int line, __m128i v) {
  uint64_t halves[2];
  _mm_storeu_si128((__m128i *)halves, v);
  observe(line, halves[0]);
  observe(line, halves[1]);
}
#define VECTOR(v) observe_vector(__LINE__, v)

typedef uint32_t words __attribute__((vector_size(16)));

__attribute__((target("ssse3"))) static __m128i shuffle(__m128i a, __m128i b) { return _mm_shuffle_epi8(a, b); }

static void run(void) {
  __m128i a = _mm_loadu_si128((__m128i *)in.u8), b = _mm_loadu_si128((__m128i *)(in.u8 + 16));
  VECTOR(_mm_add_epi8(a, b)), VECTOR(_mm_sub_epi32(a, b)), VECTOR(_mm_mullo_epi16(a, b));
  VECTOR(_mm_adds_epi8(a, b)), VECTOR(_mm_subs_epu16(a, b)), VECTOR(_mm_min_epu8(a, b));
  VECTOR(_mm_cmpgt_epi8(a, b)), VECTOR(_mm_andnot_si128(a, b)), VECTOR(_mm_mul_epu32(a, b));
  VECTOR(_mm_unpacklo_epi8(a, b)), VECTOR(_mm_shuffle_epi32(a, 0x1b)), VECTOR(_mm_srli_si128(a, 3));
  VECTOR(_mm_srai_epi16(a, 3)), VECTOR(_mm_slli_epi32(a, in.u8[20] & 63));
  VECTOR(_mm_sra_epi16(a, _mm_cvtsi32_si128(in.u8[21] & 31)));
  VECTOR(_mm_avg_epu8(a, b)), VECTOR(_mm_mulhi_epi16(a, b)), VECTOR(_mm_mulhi_epu16(a, b));
  VECTOR(_mm_madd_epi16(a, b)), VECTOR(_mm_sad_epu8(a, b));
  VECTOR(_mm_packs_epi32(a, b)), VECTOR(_mm_packus_epi16(a, b)), VECTOR(shuffle(a, b));
  __m128 x = _mm_cvtepi32_ps(_mm_srai_epi32(a, 9)), y = _mm_cvtepi32_ps(_mm_srai_epi32(b, 9));
  VECTOR(_mm_cvtps_epi32(_mm_mul_ps(_mm_max_ps(x, y), _mm_set1_ps(0.3f))));
  OBSERVE(_mm_movemask_epi8(a)), OBSERVE(_mm_movemask_epi8(_mm_cmpgt_epi8(a, b)));
  OBSERVE(_mm_movemask_ps(x)), OBSERVE(_mm_extract_epi16(_mm_insert_epi16(a, in.u16[9], 2), 2));
  OBSERVE(__builtin_reduce_add((words)a)), OBSERVE(__builtin_reduce_max((words)b));
}
