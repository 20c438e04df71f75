// Takes the first line as a pattern, and matches and replaces it in the rest.
#include <cstdint>
#include <re2/re2.h>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string text(reinterpret_cast<const char *>(data), size), group;
  std::string pattern = text.substr(0, text.find('\n'));
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(1 << 20);
  RE2 expression(pattern, options);
  if (!expression.ok())
    return 0;
  text.erase(0, pattern.size());
  RE2::FullMatch(text, expression);
  RE2::PartialMatch(text, expression, &group);
  RE2::GlobalReplace(&text, expression, "<\\0>");
  return 0;
}
