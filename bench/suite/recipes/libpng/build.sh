cp "$SRC/libpng1.6/scripts/pnglibconf.h.prebuilt" pnglibconf.h
for unit in adler32 crc32 inffast inflate inftrees zutil deflate trees; do
	$CC $CFLAGS -c "$SRC/zlib/$unit.c"
done
for unit in png pngerror pngget pngmem pngpread pngread pngrio pngrtran pngrutil pngset pngtrans \
	pngwio pngwrite pngwtran pngwutil; do
	$CC $CFLAGS -I. -I"$SRC/zlib" -c "$SRC/libpng1.6/$unit.c"
done
ar rcs libpng.a ./*.o
$CC $CFLAGS -I. -I"$SRC/libpng1.6" "$RECIPE/harness.c" $LIB_FUZZING_ENGINE libpng.a -lm -o libpng
cp libpng "$OUT"
