// libstdc++ keeps the code of its strings and streams in the shared library, where it
// cannot be traced. Instantiating the templates again puts that code in the program.
#include <version>

#ifdef __GLIBCXX__
#include <cerrno>
#include <ext/stdio_sync_filebuf.h>
#include <fstream>
#include <istream>
#include <sstream>
#include <string>
#include <unistd.h>

template class std::basic_string<char>;
template class std::basic_streambuf<char>;
template class std::basic_stringbuf<char>;
template class std::basic_filebuf<char>;
template class __gnu_cxx::stdio_sync_filebuf<char>;

template class std::basic_istream<char>;
template class std::basic_istringstream<char>;
template class std::basic_ostringstream<char>;
template class std::basic_stringstream<char>;
template class std::basic_ifstream<char>;
template class std::basic_fstream<char>;

namespace std {

template istream &ws(istream &);
template istream &operator>>(istream &, char &);
template istream &operator>>(istream &, signed char &);
template istream &operator>>(istream &, unsigned char &);
template istream &getline(istream &, string &);
template istream &istream::_M_extract(unsigned short &);
template istream &istream::_M_extract(unsigned &);
template istream &istream::_M_extract(long &);
template istream &istream::_M_extract(unsigned long &);
template istream &istream::_M_extract(long long &);
template istream &istream::_M_extract(unsigned long long &);
template istream &istream::_M_extract(float &);
template istream &istream::_M_extract(double &);

// Of output, only what copies characters into a string stream.
template ostream &ostream::put(char);
template ostream &ostream::write(const char *, streamsize);
template ostream &ostream::operator<<(streambuf *);
template ostream &operator<<(ostream &, char);
template ostream &operator<<(ostream &, const char *);
template ostream &operator<<(ostream &, const string &);
template ostream &__ostream_insert(ostream &, const char *, streamsize);

// A file buffer reaches its descriptor through these, and so reaches the models.

streamsize __basic_file<char>::xsgetn(char *to, streamsize size) {
  streamsize got;
  do
    got = read(fd(), to, size);
  while (got < 0 && errno == EINTR);
  return got;
}

streamoff __basic_file<char>::seekoff(streamoff offset, ios_base::seekdir from) throw() {
  return lseek64(fd(), offset, from);
}

} // namespace std
#endif
