// Judges a run's counters and failed checks against what the driver has seen.
#define _GNU_SOURCE
#include "fuzz/fuzz.h"

#include <cpuid.h>
#include <immintrin.h>
#include <string.h>
#include <sys/mman.h>

// Counters are scanned a cache line at a time.
enum { LINE = 64 };

static size_t lines;
static bool has_avx2;
// The lines that the last scan found in use.
static uint32_t *used;

static bool detect_avx2(void) {
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
    return false;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & 6) == 6 && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}

void __lurcher_coverage_setup(void) {
  lines = (__lurcher_edge_count + LINE - 1) / LINE;
  has_avx2 = detect_avx2();
  // An old size of zero makes a second mapping of the same shared pages.
  long result = SYS(SYS_mremap, __lurcher_shared->counters, 0, whole_pages(__lurcher_edge_count),
                    MREMAP_MAYMOVE | MREMAP_FIXED, __lurcher_map);
  if (is_error(result))
    __lurcher_fail("map the counters", result);
  used = share((lines + 1) * sizeof *used);
}

static void clear_failures(void) {
  __lurcher_clear_hits();
  __lurcher_shared->control.suspicion_count = 0;
}

void __lurcher_coverage_clear(void) {
  memset(__lurcher_map, 0, lines * LINE);
  clear_failures();
}

// AFL's buckets: 1, 2, 3, 4-7, 8-15, 16-31, 32-127, 128-255. The first table
// serves counts under 16, and the second is indexed by the upper four bits.
static const uint8_t low_buckets[16] = {0, 1, 2, 4, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16, 16, 16};
static const uint8_t high_buckets[16] = {0,   32,  64,  64,  64,  64,  64,  64,
                                         128, 128, 128, 128, 128, 128, 128, 128};

// The path hash sums, over the words of the lines in use, the product of the two
// halves of the word's buckets mixed with a key for its place.
static const uint64_t key_step = 0x9e3779b97f4a7c15;

static uint32_t judge_counters(void) {
  uint32_t novelty = 0;
  uint64_t hash = 0;
  for (size_t line = 0; line < lines; line++) {
    uint64_t words[LINE / 8], any = 0;
    memcpy(words, __lurcher_map + line * LINE, LINE);
    for (size_t i = 0; i < LINE / 8; i++)
      any |= words[i];
    for (size_t i = 0; any && i < LINE / 8; i++) {
      size_t word = line * (LINE / 8) + i;
      uint64_t mixed = (word + 1) * key_step;
      for (uint64_t counts = words[i], byte = 0; counts; counts >>= 8, byte++) {
        uint8_t count = (uint8_t)counts, seen = __lurcher_shared->seen[word * 8 + byte];
        uint64_t bucket = count < 16 ? low_buckets[count] : high_buckets[count >> 4];
        if (bucket & ~seen)
          novelty |= seen ? LURCHER_NEW_COUNT : LURCHER_NEW_EDGE;
        mixed ^= bucket << 8 * byte;
      }
      hash += (mixed >> 32) * (uint32_t)mixed;
    }
  }
  current_slot()->path_hash = hash;
  return novelty;
}

__attribute__((target("avx2"))) static inline __m256i buckets(__m256i counts) {
  __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)low_buckets));
  __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)high_buckets));
  __m256i upper = _mm256_and_si256(_mm256_srli_epi16(counts, 4), _mm256_set1_epi8(15));
  // Any bucket of the second table is greater than all of the first.
  return _mm256_max_epu8(_mm256_shuffle_epi8(low, counts), _mm256_shuffle_epi8(high, upper));
}

// Nearly every run is nothing new. This clears the counters of such a run and
// returns true, with no branch that depends on which lines are in use.
__attribute__((target("avx2"))) static bool dismiss(void) {
  __m256i *counters = (__m256i *)__lurcher_map;
  const __m256i *seen = (const __m256i *)__lurcher_shared->seen;
  uint32_t *list = used;
  size_t count = 0;
  for (size_t half = 0, end = 2 * lines; half < end; half += 2) {
    __m256i any = _mm256_or_si256(counters[half], counters[half + 1]);
    list[count] = (uint32_t)half;
    count += !_mm256_testz_si256(any, any);
  }
  const __m256i steps = _mm256_set_epi64x((long long)(4 * key_step), (long long)(3 * key_step),
                                          (long long)(2 * key_step), (long long)key_step);
  __m256i unseen = _mm256_setzero_si256(), hash = unseen;
  for (size_t i = 0; i < count; i++) {
    for (size_t half = list[i]; half < list[i] + 2ul; half++) {
      __m256i found = buckets(counters[half]);
      unseen = _mm256_or_si256(unseen, _mm256_andnot_si256(seen[half], found));
      __m256i keys = _mm256_add_epi64(steps, _mm256_set1_epi64x((long long)(4 * half * key_step)));
      __m256i mixed = _mm256_xor_si256(found, keys);
      hash = _mm256_add_epi64(hash, _mm256_mul_epu32(mixed, _mm256_srli_epi64(mixed, 32)));
    }
  }
  current_slot()->path_hash =
      (uint64_t)hash[0] + (uint64_t)hash[1] + (uint64_t)hash[2] + (uint64_t)hash[3];
  if (!_mm256_testz_si256(unseen, unseen))
    return false;
  for (size_t i = 0; i < count; i++)
    counters[list[i]] = counters[list[i] + 1] = _mm256_setzero_si256();
  return true;
}

static uint32_t judge_hits(void) {
  const struct lurcher_shared *shared = __lurcher_shared;
  for (uint32_t i = 0; i < shared->control.hit_count && i < LURCHER_MAX_HITS; i++)
    if (!shared->seen_failed[shared->hits[i].check % LURCHER_MAX_CHECKS])
      return LURCHER_NEW_FAILURE;
  return 0;
}

uint32_t __lurcher_coverage_judge(bool keep) {
  uint32_t novelty = judge_hits() | __lurcher_judge_suspicions() | __lurcher_judge_headroom();
  if (has_avx2 && !keep && !novelty && dismiss()) {
    clear_failures();
    return 0;
  }
  novelty |= judge_counters();
  if (!keep && !novelty)
    __lurcher_coverage_clear();
  return novelty;
}
