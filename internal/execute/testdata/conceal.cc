// Fails, or copes with a failed allocation, in the way that its input names.
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <new>
#include <string>

struct alignas(64) Aligned {
  char bytes[64];
};

static void *volatile kept;
static volatile size_t huge = SIZE_MAX > UINT32_MAX ? SIZE_MAX >> 9 : SIZE_MAX - 4096;

__attribute__((noinline)) static std::string *make_text() {
  auto *text = new std::string;
  text->reserve(100);
  return text;
}

template <typename Allocate> static void expect_bad_alloc(Allocate allocate) {
  try {
    kept = allocate();
    abort();
  } catch (const std::bad_alloc &) {
  }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string word(data, data + size);
  std::set_terminate([] { _Exit(0); });
  if (word == "cope") {
    expect_bad_alloc([] { return operator new(huge); });
    expect_bad_alloc([] { return new char[huge]; });
    expect_bad_alloc([] { return new Aligned[huge]; });
    if (huge <= word.max_size())
      expect_bad_alloc([&] { return word.reserve(huge), nullptr; });
    if ((kept = new (std::nothrow) char[huge]))
      abort();
  }
  if (word == "uncaught")
    kept = new char[huge];
  if (word == "throw")
    throw 1;
  if (word == "mismatch")
    free(kept = new char[8]);
  if (word == "text") {
    std::string *text = make_text();
    ((volatile char *)text->data())[text->capacity() + 1] = 1;
  }
  return 0;
}
