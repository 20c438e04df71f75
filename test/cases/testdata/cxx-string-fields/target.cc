// A line from cin, split by a string stream, searched and converted.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

int main() {
  std::string line, field;
  std::getline(std::cin, line);
  std::istringstream parts(line);
  std::vector<std::string> fields;
  while (std::getline(parts, field, ':')) fields.push_back(field);
  if (fields.size() != 3 || fields[0] != "operator") return 0;
  std::transform(fields[1].begin(), fields[1].end(), fields[1].begin(), ::toupper);
  if (fields[1].find("ROOT") == std::string::npos) return 0;
  try {
    if (std::stoi(fields[2]) == 424242) std::abort();
  } catch (const std::exception &) {
  }
}
