#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

struct Item {
  std::string name = std::string(100, 'x');
  std::shared_ptr<Item> peer;
};

static void *volatile seen;
static Item *no_items;

static void check(uint8_t tag) {
  Item *item = new Item; // thrown past
  if (tag == 'T')
    throw std::runtime_error("refused");
  delete item;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static std::map<int, std::string> cache;
  if (size < 1)
    return 0;
  cache[data[0]].assign(40, 'y');
  if (!no_items)
    no_items = new Item[size / 100000];
  try {
    check(data[0]);
    if (data[0] == 'H') {
      std::unique_ptr<char[]> block(new char[size << 50]); // huge
      seen = block.get();
    }
  } catch (const std::exception &) {
  }
  if (data[0] == 'C') {
    auto item = std::make_shared<Item>(); // cycle
    item->peer = item;
  }
  return 0;
}
