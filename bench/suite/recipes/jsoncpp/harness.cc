// Parses a JSON document and writes it out again.
#include <cstdint>
#include <json/json.h>
#include <memory>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const Json::CharReaderBuilder readers;
  static const Json::StreamWriterBuilder writers;
  const std::unique_ptr<Json::CharReader> reader(readers.newCharReader());
  const char *text = reinterpret_cast<const char *>(data);
  try {
    Json::Value root;
    std::string errors;
    if (reader->parse(text, text + size, &root, &errors))
      Json::writeString(writers, root);
  } catch (const Json::Exception &) {
    // Nesting past the reader's limit is reported this way.
  }
  return 0;
}
