// Decodes an H.265 stream on the calling thread.
#include <cstddef>
#include <cstdint>
#include <libde265/de265.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // Holding a reference keeps the library's tables from being built for each input.
  static const de265_error started = de265_init();
  de265_decoder_context *decoder = started == DE265_OK ? de265_new_decoder() : nullptr;
  if (!decoder)
    return 0;
  de265_push_data(decoder, data, static_cast<int>(size), 0, nullptr);
  de265_flush_data(decoder);
  for (int more = 1; more && de265_decode(decoder, &more) == DE265_OK;)
    while (de265_get_next_picture(decoder)) {
    }
  de265_free_decoder(decoder);
  return 0;
}
