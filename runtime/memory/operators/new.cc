// new and delete, for a program that replaces neither them nor malloc. Unlike the C++
// library's, these know their caller, and which of them a block came from.
#include <cstddef>
#include <cstdint>
#include <new>

extern "C" {
#include "memory/allocate.h"
}

namespace {

using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void *allocate(size_t size, align_val_t alignment, uint8_t family, struct call call) {
  for (;;) {
    if (void *block = __lurcher_allocate(size, static_cast<size_t>(alignment), family, call))
      return block;
    std::new_handler handler = std::get_new_handler();
    if (!handler)
      throw std::bad_alloc();
    handler();
  }
}

void *try_allocate(size_t size, align_val_t alignment, uint8_t family, struct call call) {
  try {
    return allocate(size, alignment, family, call);
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
}

constexpr align_val_t any{1};

} // namespace

#define OPERATORS(NEW, DELETE, family)                                                             \
  void *operator NEW(size_t size) { return allocate(size, any, family, CALLER); }                  \
  void *operator NEW(size_t size, align_val_t to) { return allocate(size, to, family, CALLER); }   \
  void *operator NEW(size_t size, const nothrow_t &) noexcept {                                    \
    return try_allocate(size, any, family, CALLER);                                                \
  }                                                                                                \
  void *operator NEW(size_t size, align_val_t to, const nothrow_t &) noexcept {                    \
    return try_allocate(size, to, family, CALLER);                                                 \
  }                                                                                                \
  RELEASE(DELETE(void *block), 0, family)                                                          \
  RELEASE(DELETE(void *block, align_val_t), 0, family)                                             \
  RELEASE(DELETE(void *block, const nothrow_t &), 0, family)                                       \
  RELEASE(DELETE(void *block, align_val_t, const nothrow_t &), 0, family)                          \
  RELEASE(DELETE(void *block, size_t size), size, family)                                          \
  RELEASE(DELETE(void *block, size_t size, align_val_t), size, family)

#define RELEASE(signature, size, family)                                                           \
  void operator signature noexcept { __lurcher_release(block, size, family, CALLER); }

OPERATORS(new, delete, BY_NEW)
OPERATORS(new[], delete[], BY_NEW_ARRAY)
