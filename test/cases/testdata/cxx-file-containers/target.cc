// A file read with read and rdbuf, split by a string stream, and looked up in a table.
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <unordered_map>

int main(int argc, char **argv) {
  if (argc < 2) return 1;
  std::ifstream in(argv[1], std::ios::binary);
  std::uint32_t magic;
  if (!in.read(reinterpret_cast<char *>(&magic), 4) || magic + (magic >> 3) != 0x4323845du) return 1;
  std::stringstream rest;
  rest << in.rdbuf();
  std::string key, digits;
  if (!(rest >> key >> digits) || digits.find_first_not_of("0123456789") != std::string::npos) return 1;
  const std::unordered_map<std::string, int> codes = {{"alpha", 1}, {"beta", 2}, {"gamma", 54321}};
  auto found = codes.find(key);
  if (found != codes.end() && digits.size() == 5 && std::stoi(digits) == found->second) std::abort();
}
