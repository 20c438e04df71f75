// The parts of libc++ that handle input and lie in its shared library, where they
// cannot be traced, instantiated or written again.
#include <version>

#ifdef _LIBCPP_VERSION
#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <istream>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>

template class std::basic_string<char>;
template class std::basic_streambuf<char>;
template class std::basic_stringbuf<char>;
template class std::basic_filebuf<char>;

template class std::basic_istream<char>;
template class std::basic_istringstream<char>;
template class std::basic_ostringstream<char>;
template class std::basic_stringstream<char>;
template class std::basic_ifstream<char>;

template std::string std::operator+(const char *, const std::string &);
template std::ostream &std::ostream::put(char);
template std::ostream &std::ostream::write(const char *, std::streamsize);
template std::ostream &std::ostream::operator<<(std::streambuf *);

namespace {

template <class Result, class Parsed, class... Base>
Result convert(const char *name, Parsed parse(const char *, char **, Base...),
               const std::string &text, size_t *used, Base... base) {
  char *end;
  int saved = std::exchange(errno, 0);
  Parsed value = parse(text.c_str(), &end, base...);
  if (std::exchange(errno, saved) == ERANGE)
    throw std::out_of_range(std::string(name) + ": out of range");
  if (end == text.c_str())
    throw std::invalid_argument(std::string(name) + ": no conversion");
  if (used)
    *used = end - text.c_str();
  if (sizeof(Result) < sizeof(Parsed) && static_cast<Result>(value) != value)
    throw std::out_of_range(std::string(name) + ": out of range");
  return value;
}

} // namespace

_LIBCPP_BEGIN_NAMESPACE_STD

#define TO_INTEGER(name, type, parse)                                                              \
  type name(const string &text, size_t *used, int base) {                                          \
    return convert<type>(#name, parse, text, used, base);                                          \
  }

TO_INTEGER(stoi, int, strtol)
TO_INTEGER(stol, long, strtol)
TO_INTEGER(stoul, unsigned long, strtoul)
TO_INTEGER(stoll, long long, strtoll)
TO_INTEGER(stoull, unsigned long long, strtoull)

float stof(const string &text, size_t *used) { return convert<float>("stof", strtof, text, used); }

double stod(const string &text, size_t *used) {
  return convert<double>("stod", strtod, text, used);
}

long double stold(const string &text, size_t *used) {
  return convert<long double>("stold", strtold, text, used);
}

_LIBCPP_END_NAMESPACE_STD

// std::sort of plain numbers calls the library; with a lambda it is a template. The
// models go by their mangled names, which hold each type's letter.
#define SORT(type, letter)                                                                         \
  extern "C" void                                                                                  \
      __lurcher_model__ZNSt3__16__sortIRNS_6__lessI##letter##letter##EEP##letter##EEvT0_S5_T_(     \
          type *first, type *last, void *) {                                                       \
    std::stable_sort(first, last, [](type a, type b) { return a < b; });                           \
  }

SORT(char, c)
SORT(signed char, a)
SORT(unsigned char, h)
SORT(short, s)
SORT(unsigned short, t)
SORT(int, i)
SORT(unsigned, j)
SORT(long, l)
SORT(unsigned long, m)
SORT(long long, x)
SORT(unsigned long long, y)
SORT(float, f)
SORT(double, d)
#endif
