// The first byte of standard input picks a case. Each bug's line ends in its letter.
#include <algorithm>
#include <cstdio>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static volatile int sink;

struct Shape {
  Shape() : width(1) {}
  int width, border;
};

static void correct(const std::string &text) {
  std::istringstream stream(text);
  std::map<std::string, std::optional<long>> words;
  for (std::string word; stream >> word;) words[word + "!"];
  std::vector<bool> bits(3);
  bits.push_back(true);
  std::vector<Shape> shapes(4);
  shapes.resize(40);
  for (auto [word, count] : words)
    if (count || word.back() != '!' || !bits[3] || shapes[2].width != 1) sink = 1;
  stream = std::istringstream(text);
  for (size_t i = 0; i < text.size(); i++) {
    char letter;
    if (stream.get(letter) && letter == 'q') sink = 2;
  }
  try {
    sink = std::stoi(text);
  } catch (const std::exception &error) {
    if (error.what()[0] == 's') sink = 3;
  }
}

int main() {
  std::string text;
  std::getline(std::cin, text);
  std::unique_ptr<Shape> shape(new Shape);
  switch (text[0]) {
  case 'n':
    if (std::max(shape->border, 2) > 5) sink = 1; // n
    break;
  case 't':
    std::thread([&] {
      if (shape->border) sink = 1; // t
    }).join();
    break;
  case 'f':
    if (fork() == 0) {
      Shape local;
      _exit(local.border); // f
    }
    wait(nullptr);
    break;
  case 'o': {
    Shape printed;
    std::cout << printed.border; // o
    break;
  }
  default:
    correct(text);
  }
}
