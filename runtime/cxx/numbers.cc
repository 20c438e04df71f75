// Numbers read with >>. The library's facet parses them as ever, through a buffer that
// keeps the characters it takes; strtol or strtod on those gives the value its node.
// This is linked only into programs that extract numbers.
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ios>
#include <iterator>
#include <locale>
#include <type_traits>

#include "helpers.h"

namespace {

using Iterator = std::istreambuf_iterator<char>;

class Recorder : public std::streambuf {
public:
  explicit Recorder(Iterator from) : at(from) {}

  // What was taken, and the character that ended it.
  const char *text() {
    text_[size] = at == Iterator() ? '\0' : *at;
    text_[size + 1] = '\0';
    return text_;
  }

  Iterator at;

private:
  static constexpr size_t longest = 64;
  char text_[longest + 2];
  size_t size = 0;

  int underflow() override {
    return at == Iterator() ? traits_type::eof() : lurcher_forgotten(traits_type::to_int_type(*at));
  }

  int uflow() override {
    int c = underflow();
    if (c != traits_type::eof()) {
      if (size < longest)
        text_[size++] = *at;
      ++at;
    }
    return c;
  }
};

int base_of(const std::ios_base &stream) {
  auto base = stream.flags() & std::ios::basefield;
  return base == std::ios::hex ? 16 : base == std::ios::oct ? 8 : base ? 10 : 0;
}

template <class T> T parse(const char *text, char **end, int base) {
  if constexpr (std::is_same_v<T, float>)
    return std::strtof(text, end);
  else if constexpr (std::is_same_v<T, double>)
    return std::strtod(text, end);
  else if constexpr (std::is_same_v<T, long double>)
    return std::strtold(text, end);
  else
    return std::strtoull(text, end, base);
}

class TracedNumbers : public std::num_get<char> {
  template <class T>
  Iterator get(Iterator from, std::ios_base &stream, std::ios::iostate &state, T &value) const {
    Recorder recorder(from);
    num_get::do_get(Iterator(&recorder), Iterator(), stream, state, value);
    int saved = errno;
    char *end;
    const char *text = recorder.text();
    T parsed = parse<T>(text, &end, base_of(stream));
    errno = saved;
    // The branch lets the solver turn other text into a number. A long double has padding.
    if (end != text)
      lurcher_adopt_nodes(&value, &parsed, std::is_same_v<T, long double> ? 10 : sizeof value);
    return recorder.at;
  }

#define DO_GET(T)                                                                                  \
  Iterator do_get(Iterator from, Iterator to, std::ios_base &stream, std::ios::iostate &state,     \
                  T &value) const override {                                                       \
    return to == Iterator() ? get(from, stream, state, value)                                      \
                            : num_get::do_get(from, to, stream, state, value);                     \
  }

  using num_get::do_get;
  DO_GET(long)
  DO_GET(long long)
  DO_GET(unsigned short)
  DO_GET(unsigned)
  DO_GET(unsigned long)
  DO_GET(unsigned long long)
  DO_GET(float)
  DO_GET(double)
  DO_GET(long double)
};

} // namespace

// A facet of our own in the locale would change the locale's name, so the classic facet
// gets our virtual table instead. The subclass adds no data.
__attribute__((constructor(101))) static void trace_numbers() {
  static_assert(sizeof(TracedNumbers) == sizeof(std::num_get<char>));
  const void *classic = &std::use_facet<std::num_get<char>>(std::locale::classic());
  std::memcpy(const_cast<void *>(classic), static_cast<void *>(new TracedNumbers), sizeof(void *));
}
