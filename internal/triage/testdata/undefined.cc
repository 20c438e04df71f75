// The first byte picks a kind of undefined behaviour, and a second byte of '!' sets it off.
#include "undefined.h"

#include <cstring>
#include <exception>
#include <string>
#include <unistd.h>

#define APART __attribute__((noinline)) static

#if defined(NO_RTTI) && (defined(__GXX_RTTI) || defined(__cpp_rtti) || __has_feature(cxx_rtti))
#error "the source sees type information"
#endif

static volatile int sink;
static void *volatile kept;

enum Colour { Red, Green, Blue };

struct Shape {
  virtual ~Shape() = default;
  virtual int sides() const { return 0; }
  int size = 1;
};
struct Named {
  virtual ~Named() = default;
  virtual int letters() const { return 3; }
};
struct Circle : Shape {};
struct Square : Named, Shape {
  int sides() const override { return 4; }
};
struct Ring : Shape {};
struct Polygon : Shape {
  int corners[4] = {};
};
struct Left : virtual Shape {
  Left() { sink = static_cast<Shape *>(this)->sides(); }
};
struct Right : virtual Shape {};
struct Both : Left, Right {};
#ifdef NO_RTTI
struct Extension : Plugin {};
#else
using Extension = Plugin; // a derived class would not link
#endif
struct Problem : std::exception {};

struct Counter {
  int count = 0;
  __attribute__((noinline)) void add(bool really) {
    if (really)
      count++;
  }
};

APART Counter *counter(int key) {
  static Counter one;
  return key == '!' ? nullptr : &one;
}

template <class Right, class Wrong> APART Shape *make(int key) {
  Shape *shape = key == '!' ? static_cast<Shape *>(new Wrong) : new Right;
  kept = shape;
  return shape;
}

APART int paint(const Colour *colour) {
  return *colour; // enum
}

APART int grade(int key) { // return
  if (key != '!')
    return key;
}

APART void cast(Shape *shape) {
  Ring *ring = static_cast<Ring *>(shape); // cast
  sink = ring->sides();
  sink = ring->size;
}

APART void cast_and_overrun(Shape *shape) {
  Polygon *polygon = static_cast<Polygon *>(shape); // overrun
  sink = polygon->corners[2];
}

APART void measure(Shape *shape) {
  sink = shape->sides(); // measure
}

APART void correct(Shape *none) {
  Square square;
  Both both;
  Extension extension;
  Named *volatile named = &square;
  Shape *volatile shape = &square;
  Plugin *volatile plugin = &extension;
  sink = named->letters() + static_cast<Square *>(shape)->sides() + !static_cast<Ring *>(none);
  sink = plugin->version() + static_cast<Extension *>(plugin)->version() + foreign_plugin()->version();
  measure(&square);
  measure(&both);
  try {
    throw Problem();
  } catch (const std::exception &problem) {
    sink = problem.what()[0];
  }
  try {
    sink = std::stoi("none");
  } catch (const std::exception &problem) {
    sink = problem.what()[0];
  }
}

int main() {
  unsigned char in[2];
  if (read(0, in, sizeof in) != sizeof in)
    return 0;
  int key = in[1];
  switch (in[0]) {
  case 'c':
    cast(make<Ring, Circle>(key));
    break;
  case 'e': {
    Colour colour;
    unsigned bits = key % 34 / 33 * 4;
    std::memcpy(&colour, &bits, sizeof colour);
    sink = paint(&colour);
    break;
  }
  case 'f': {
    Shape *shape = make<Circle, Circle>(key);
    if (key == '!')
      delete shape;
    measure(shape);
    break;
  }
  case 'g':
    correct(nullptr);
    break;
  case 'm':
    counter(key)->add(sink != 0); // harmless call
    break;
  case 'n':
    counter(key)->add(sink == 0); // fatal call
    break;
  case 'o':
    cast_and_overrun(make<Polygon, Circle>(key));
    break;
  case 'r':
    sink = grade(key);
    break;
  }
}
