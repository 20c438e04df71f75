// Misuses of memory in C++, in a program that needs shared libraries.
#include <cstdlib>
#include <dlfcn.h>
#include <stdexcept>
#include <string>
#include <vector>

#include "misuse.h"

struct Base {
  char first = 0;
};
struct Wider : Base {
  char more[40] = {};
};
struct alignas(128) Aligned {
  char bytes[128];
};

APART static void descend(int depth) {
  char local[40];
  poke(local);
  if (!depth)
    throw std::runtime_error("deep");
  descend(depth - 1);
  poke(local);
}

CASE(array) {
  char *block = new char[thirteen];
  poke(block + 12 + bad);
  delete[] block;
}
CASE(counted_array) {
  auto *texts = new std::string[thirteen];
  texts[12].assign(100, 'a');
  const char *last = texts[12].data();
  peek(reinterpret_cast<char *>(texts));
  delete[] texts;
  peek(pick(bad, const_cast<char *>(""), const_cast<char *>(last)));
}
CASE(aligned) {
  auto *block = new Aligned;
  if (reinterpret_cast<uintptr_t>(block) % 128)
    abort();
  poke(block->bytes + 127 + bad);
  delete block;
}
CASE(other_family) {
  char *block = new char[thirteen];
  delete[] pick(bad, block, nullptr);
  free(pick(bad, nullptr, block));
}
CASE(other_size) {
  char *block = reinterpret_cast<char *>(new Wider);
  delete reinterpret_cast<Wider *>(pick(bad, block, nullptr));
  delete reinterpret_cast<Base *>(pick(bad, nullptr, block));
}
CASE(regrown) {
  std::vector<char> bytes(thirteen);
  char *old = bytes.data();
  bytes.resize(100);
  peek(pick(bad, bytes.data(), old));
}
CASE(temporary) {
  std::string kept = "short";
  char *at = pick(bad, kept.data(), std::string("brief").data());
  peek(at);
}
CASE(appended) {
  std::vector<char> bytes(thirteen);
  std::string text(100, 'a');
  sink = text.append(bytes.data(), 13 + bad).size();
}
CASE(unchecked_write) {
  auto *fill = reinterpret_cast<void *(*)(void *, int, size_t)>(dlsym(RTLD_DEFAULT, "memset"));
  std::vector<char> bytes(thirteen);
  fill(bytes.data(), 0, 13 + bad);
}
CASE(thrown) {
  char local[13];
  try {
    descend(9);
  } catch (const std::exception &error) {
    sink = strlen(error.what());
  }
  poke(local + 12 + bad);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try_case(data, size);
  return 0;
}
