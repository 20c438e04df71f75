// An exception from vector::at that nothing catches.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main() {
  std::uint32_t key;
  if (std::fread(&key, 4, 1, stdin) != 1) return 1;
  std::vector<int> table(97);
  return table.at(key == 0x51ced00d ? 97 : key % 97);
}
