#define APART __attribute__((noinline))
#define TARGET(name) APART int to_##name(int x) { return x * 77 + __LINE__; }
volatile int input;

extern "C" {
TARGET(square_area)
TARGET(square_sides)
TARGET(circle_area)
TARGET(circle_sides)
TARGET(circle_name)
TARGET(unrelated)
TARGET(handler)
}

struct Shape {
  virtual int area() = 0;
  virtual int sides() = 0;
};
struct Named {
  virtual int name() = 0;
};
struct Square : Shape {
  int area() override { return to_square_area(input); }
  int sides() override { return to_square_sides(input); }
};
struct Circle : Shape, Named {
  int area() override { return to_circle_area(input); }
  int sides() override { return to_circle_sides(input); }
  int name() override { return to_circle_name(input); }
};
struct Unrelated {
  virtual int area() { return to_unrelated(input); }
};

Shape *volatile shape;
Named *volatile named;
Unrelated *volatile unrelated;
int (Shape::*volatile method)() = &Shape::sides;
APART void mayThrow() {
  if (input)
    throw 1;
}

extern "C" {
APART int from_virtual() { return shape->sides(); }
APART int from_second_base() { return named->name(); }
APART int from_unrelated() { return unrelated->area(); }
APART int from_member_pointer() { return (shape->*method)(); }
APART int from_catch() {
  try {
    mayThrow();
  } catch (int) {
    return to_handler(input);
  }
  return 0;
}
}

int main() {
  shape = input ? static_cast<Shape *>(new Square) : new Circle;
  named = new Circle;
  unrelated = new Unrelated;
  return from_virtual() ^ from_second_base() ^ from_unrelated() ^ from_member_pointer() ^ from_catch();
}
