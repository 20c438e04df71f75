// Binary reads, seeks and an iterator over an ifstream.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <vector>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(int argc, char **argv) {
  if (argc < 2) return 1;
  std::ifstream in(argv[1], std::ios::binary | std::ios::ate);
  if (in.tellg() < 60) return 0;
  std::uint32_t word;
  if (!in.seekg(8).read(reinterpret_cast<char *>(&word), 4) || MIX(word) != MIX(0x0b1a4711u)) return 0;
  if (in.ignore(3).peek() != 'Q') return 0;
  std::vector<char> rest(std::istreambuf_iterator<char>(in), {});
  if (rest.size() < 44) return 0;
  std::memcpy(&word, &rest[40], 4);
  if (MIX(word) == MIX(0x600df11eu)) std::abort();
}
