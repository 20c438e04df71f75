// A standard exception keeps its message in a private string, which the library fills.
// These models of the constructors, which go by their mangled names, give it its nodes.
#include <cstring>
#include <stdexcept>
#include <string>

#include "helpers.h"

namespace {

const char *text_of(const char *message) { return message; }
const char *text_of(const std::string &message) { return message.c_str(); }

void adopt_message(std::exception *error, const char *message) {
  const char *kept = error->what();
  lurcher_adopt_nodes(const_cast<char *>(kept), message, std::strlen(kept));
}

} // namespace

#define CONSTRUCTOR(symbol, Message)                                                               \
  extern "C" void __lurcher_real_##symbol(std::exception *, Message);                              \
  extern "C" void __lurcher_model_##symbol(std::exception *error, Message message) {               \
    __lurcher_real_##symbol(error, message);                                                       \
    adopt_message(error, text_of(message));                                                        \
  }

#ifdef __GLIBCXX__
#define FROM_STRING(prefix)                                                                        \
  CONSTRUCTOR(prefix##ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE, const std::string &)
#else
#define FROM_STRING(prefix)                                                                        \
  CONSTRUCTOR(prefix##ERKNSt3__112basic_stringIcNS0_11char_traitsIcEENS0_9allocatorIcEEEE,         \
              const std::string &)
#endif

// C1 constructs a whole object, and C2 a base class.
#define EXCEPTION(name)                                                                            \
  CONSTRUCTOR(_ZNSt##name##C1EPKc, const char *)                                                   \
  CONSTRUCTOR(_ZNSt##name##C2EPKc, const char *)                                                   \
  FROM_STRING(_ZNSt##name##C1)                                                                     \
  FROM_STRING(_ZNSt##name##C2)

EXCEPTION(11logic_error)
EXCEPTION(12domain_error)
EXCEPTION(16invalid_argument)
EXCEPTION(12length_error)
EXCEPTION(12out_of_range)
EXCEPTION(13runtime_error)
EXCEPTION(11range_error)
EXCEPTION(14overflow_error)
EXCEPTION(15underflow_error)
