// Each bug needs one of the files that OSS-Fuzz puts beside a harness.
#include <cstdlib>
#include <fuzzer/FuzzedDataProvider.h>

#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#error the flags were lost
#endif

extern "C" {
uint64_t hash(const uint8_t *data, size_t size);
void by_dictionary(void);

static bool configured;

int LLVMFuzzerInitialize(int *, char ***) {
  configured = getenv("BREED") != nullptr;
  return 0;
}

void by_seed(uint32_t number) {
  if (number == 0x5eed1234)
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FuzzedDataProvider provider(data, size);
  const std::vector<uint8_t> word = provider.ConsumeBytes<uint8_t>(8);
  if (!configured)
    return 0;
  if (hash(word.data(), word.size()) == 0x2a38f184c8e78a41) // "L\xc3\xa9vrier"
    by_dictionary();
  if (hash(word.data(), word.size()) == 0x4ecf663887875f40) // "whippets"
    by_seed(provider.ConsumeIntegral<uint32_t>());
  return 0;
}
}
