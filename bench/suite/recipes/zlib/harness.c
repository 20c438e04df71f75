// Inflates a zlib or gzip stream, and deflates a short result again.
#include <stdint.h>
#include <zlib.h>

enum { ANY_HEADER = 32 + MAX_WBITS, SHORT = 2000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static unsigned char plain[65536], packed[2 * SHORT];
  z_stream stream = {.next_in = (Bytef *)data, .avail_in = (uInt)size, .next_out = plain, .avail_out = sizeof plain};
  if (inflateInit2(&stream, ANY_HEADER) != Z_OK)
    return 0;
  inflate(&stream, Z_FINISH);
  uLong length = stream.total_out;
  inflateEnd(&stream);
  uLongf room = sizeof packed;
  if (length > 0 && length < SHORT)
    compress2(packed, &room, plain, length, plain[0] % 10);
  return 0;
}
