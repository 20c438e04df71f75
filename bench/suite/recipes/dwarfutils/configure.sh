cmake -G Ninja "$SRC/dwarfutils" -DDWARF_WITH_LIBELF=OFF -DHAVE_ZLIB=0 -DHAVE_ZLIB_H=0
# What CMake would compile, less the library's writing half.
ninja -t inputs dwarfdump/dwarfdump | grep '\.c$' | awk '!/\/pro_/ || /pro_encode_nm/' >sources
