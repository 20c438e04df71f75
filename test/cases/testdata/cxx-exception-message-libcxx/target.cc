// Input inside a standard exception's message, rethrown from another thread.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <stdexcept>
#include <string>

int main() {
  char text[17] = {};
  if (std::fread(text, 1, 16, stdin) != 16) return 1;
  auto task = std::async(std::launch::async, [&] {
    if (text[0] == '!') throw std::runtime_error(std::string("bad: ") + (text + 1));
  });
  try {
    task.get();
  } catch (const std::exception &error) {
    if (std::strncmp(error.what(), "bad: gearbox", 12) == 0) std::abort();
  }
}
