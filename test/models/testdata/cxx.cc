// Probes of the C++ library.
#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "probe.h"

#define LINES "12 first\nsecond line\nend"

static uint64_t sum(const std::string &s) { return sum(s.data(), s.size()); }
static std::string whole() { return std::string(text, SIZE); }

TEXT(string_edit, LINES) {
  std::string s = "<" + whole().substr(2, 19);
  return sum(s.insert(3, s, 1, 4).replace(0, 2, "xyz").erase(9, 2));
}
// These two branch on all that they look at, so only the last byte can move the result.
TEXT(string_find, LINES) {
  return join(join(whole().find("line"), whole().find_first_of(" \n")), text[SIZE - 1]);
}
TEXT(string_compare, LINES) { return join(sign(whole().compare(3, 5, "first")), text[SIZE - 1]); }
TEXT(exception_message, LINES) { return sum(std::out_of_range(whole()).what(), 1); }
TEXT(stoi, "-12345;") {
  try {
    size_t used;
    int value = std::stoi(whole(), &used);
    return join(value, used);
  } catch (const std::invalid_argument &) {
    return 1;
  }
}
TEXT(sort, LINES) {
  std::sort(text, text + 6);
  return sum(text, SIZE);
}
TEXT(map, LINES) {
  std::map<char, char> values;
  for (int i = 0; i < 8; i += 2)
    values[text[i]] = text[i + 1];
  uint64_t all = 0;
  for (auto entry : values)
    all = join(join(all, entry.first), entry.second);
  return all;
}
TEXT(string_streams, "-77 fe3 2.5 word;") {
  std::stringstream s;
  s << whole();
  int a = 0;
  unsigned b = 0;
  double c = 0;
  std::string d;
  s >> a >> std::hex >> b >> c >> std::setw(3) >> d;
  return s ? join(join(join(a, b), sum(&c, sizeof c)), join(sum(d), s.rdstate())) : 1;
}

static uint64_t lines(std::istream &in) {
  std::string word, line;
  in >> word;
  std::getline(in, line);
  in.getline(text, 8);
  return join(join(join(sum(word), sum(line)), sum(text, 8)), join(in.gcount(), in.rdstate()));
}

READ(cin, LINES) {
  uint64_t all = lines(std::cin);
  return join(all, getchar());
}
READ(cin_unsynchronised, LINES) {
  std::ios::sync_with_stdio(false);
  return lines(std::cin);
}
READ(cin_characters, LINES) {
  uint64_t all = std::cin.peek();
  all = join(all, std::cin.get());
  return std::cin.unget().read(text, 5) ? join(all, sum(text, 5)) : 0;
}
READ(file_lines, LINES) {
  std::ifstream in("/dev/stdin");
  return lines(in);
}
READ(file_size, LINES) { return std::ifstream("/dev/stdin", std::ios::ate).tellg(); }
READ(file_read, LINES) {
  std::ifstream in("/dev/stdin");
  return in.seekg(4).read(text, 6) ? join(sum(text, 6), in.get()) : 0;
}
READ(file_whole, LINES) {
  std::ifstream in("/dev/stdin");
  std::ostringstream out;
  out << in.rdbuf();
  return sum(out.str());
}
