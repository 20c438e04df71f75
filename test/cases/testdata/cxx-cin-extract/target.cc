// A word, a number and the rest of a line taken from std::cin.
#include <cstdlib>
#include <iostream>
#include <string>

int main() {
  std::string word, rest;
  unsigned number;
  if (!(std::cin >> word >> number) || !std::getline(std::cin, rest)) return 1;
  if (word != "tiger" || number != 7654321) return 0;
  auto mark = rest.find(';');
  if (mark != std::string::npos && rest.compare(mark + 1, 7, "stripes") == 0) std::abort();
}
