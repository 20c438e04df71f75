for unit in adler32 crc32 inffast inflate inftrees zutil deflate trees compress; do
	$CC $CFLAGS -w -c "$SRC/zlib/$unit.c"
done
$CC $CFLAGS -I"$SRC/zlib" "$RECIPE/harness.c" ./*.o $LIB_FUZZING_ENGINE -o "$OUT/zlib"
