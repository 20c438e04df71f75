// Input reordered by std::sort, whose code for plain integers lies in libc++.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main() {
  std::vector<std::uint32_t> value(4);
  if (std::fread(value.data(), 4, 4, stdin) != 4) return 1;
  std::sort(value.begin(), value.end());
  if (value[1] + (value[1] >> 6) == 0x2c5c8229u) std::abort();
}
