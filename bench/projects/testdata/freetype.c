// Opens a font from memory and renders its first glyphs.
#include <ft2build.h>
#include <stdint.h>
#include FT_FREETYPE_H

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FT_Library library;
  FT_Face face;
  if (FT_Init_FreeType(&library))
    return 0;
  if (!FT_New_Memory_Face(library, data, (FT_Long)size, 0, &face)) {
    FT_Set_Pixel_Sizes(face, 0, 8);
    for (FT_UInt glyph = 0; glyph < 8; glyph++)
      FT_Load_Glyph(face, glyph, FT_LOAD_RENDER);
  }
  FT_Done_FreeType(library);
  return 0;
}
