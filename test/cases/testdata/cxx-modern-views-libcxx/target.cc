// string_view, from_chars, optional, variant and an output string stream.
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <sstream>
#include <string_view>
#include <variant>

int main() {
  std::ostringstream all;
  all << std::cin.rdbuf();
  std::string text = all.str();
  std::string_view view(text);
  if (view.size() < 24 || view.substr(0, 2) != "v=") return 0;
  std::uint32_t number = 0;
  std::from_chars(view.data() + 2, view.data() + 10, number);
  std::variant<std::monostate, std::optional<std::uint32_t>> held = number;
  if (*std::get<1>(held) == 73914628 && view.rfind("tail") == 19) std::abort();
}
