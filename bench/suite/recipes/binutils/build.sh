"$SRC/binutils/configure" --disable-nls --disable-shared --disable-werror --disable-plugins \
	--disable-libctf --disable-gdb --disable-gas --disable-ld --disable-gold --disable-gprof \
	--disable-gprofng --disable-dependency-tracking --without-zstd --without-debuginfod --without-msgpack
make MAKEINFO=true all-libiberty all-zlib all-libsframe all-bfd configure-binutils
make MAKEINFO=true -C binutils readelf
cp binutils/readelf "$OUT"
make MAKEINFO=true all-opcodes
make MAKEINFO=true -C binutils objdump
cp binutils/objdump "$OUT"
