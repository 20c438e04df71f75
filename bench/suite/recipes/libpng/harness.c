// Decodes a PNG from memory to 8-bit RGBA. Like libpng's other harnesses it ignores
// checksums, which would otherwise stop nearly every mutated input.
#include <png.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PIXELS = 1 << 20, MAX_CHUNK_BYTES = 1 << 20 };

struct source {
  const uint8_t *next;
  size_t left;
};

static void read_bytes(png_structp png, png_bytep out, size_t count) {
  struct source *source = png_get_io_ptr(png);
  if (count > source->left)
    png_error(png, "short input");
  memcpy(out, source->next, count);
  source->next += count;
  source->left -= count;
}

static void on_error(png_structp png, png_const_charp message) {
  (void)message;
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
  (void)png;
  (void)message;
}

static void decode(png_structp png, png_infop info, png_bytep volatile *row) {
  png_read_info(png, info);
  uint32_t height = png_get_image_height(png, info);
  if ((uint64_t)png_get_image_width(png, info) * height > MAX_PIXELS)
    return;
  png_set_expand(png);
  png_set_gray_to_rgb(png);
  png_set_packing(png);
  png_set_scale_16(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  *row = malloc(png_get_rowbytes(png, info));
  if (!*row)
    return;
  for (int pass = 0; pass < passes; pass++)
    for (uint32_t y = 0; y < height; y++)
      png_read_row(png, *row, NULL);
  png_read_end(png, info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct source source = {data, size};
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  png_bytep volatile row = NULL;
  if (info && !setjmp(png_jmpbuf(png))) {
    png_set_read_fn(png, &source, read_bytes);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
    png_set_chunk_malloc_max(png, MAX_CHUNK_BYTES);
    decode(png, info, &row);
  }
  free(row);
  png_destroy_read_struct(&png, &info, NULL);
  return 0;
}
