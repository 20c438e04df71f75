// ASan's operator new ends the program when it fails. These throw instead, as the
// standard says, and leave the allocation itself to ASan's nothrow forms.
#include <cstdint>
#include <new>

extern "C" __attribute__((visibility("hidden"))) uintptr_t __lurcher_allocation_thrower;
extern "C" __attribute__((visibility("hidden"))) void __lurcher_note_request(std::size_t size);

namespace {

__attribute__((noinline)) void handle_failure() {
  __lurcher_allocation_thrower = reinterpret_cast<uintptr_t>(&handle_failure);
  std::new_handler handler = std::get_new_handler();
  if (!handler)
    throw std::bad_alloc();
  handler();
}

template <typename Allocate>
__attribute__((always_inline)) inline void *insist(std::size_t size, Allocate allocate) {
  __lurcher_note_request(size);
  // This makes a frame pointer, which ASan follows to the caller.
  __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
  for (;; handle_failure())
    if (void *block = allocate())
      return block;
}

} // namespace

void *operator new(std::size_t size) {
  return insist(size, [=] { return operator new(size, std::nothrow); });
}

void *operator new[](std::size_t size) {
  return insist(size, [=] { return operator new[](size, std::nothrow); });
}

void *operator new(std::size_t size, std::align_val_t alignment) {
  return insist(size, [=] { return operator new(size, alignment, std::nothrow); });
}

void *operator new[](std::size_t size, std::align_val_t alignment) {
  return insist(size, [=] { return operator new[](size, alignment, std::nothrow); });
}
