// An unchecked index into a std::vector that lands one past the end for only a few inputs.
#include <cstdint>
#include <cstdio>
#include <vector>

int main() {
  std::uint32_t stored;
  if (std::fread(&stored, 4, 1, stdin) != 1) return 1;
  std::vector<int> cells(90);
  cells[(stored ^ 0x51f6039b) / 47721858] = 7;
  std::fwrite(cells.data(), sizeof(int), cells.size(), stdout);
}
