for unit in mp3gain apetag id3tag gain_analysis rg_error; do
	$CC $CFLAGS -w -DHAVE_MEMCPY -c "$SRC/mp3gain/$unit.c"
done
$CC $CFLAGS ./*.o -lmpg123 -lm -o "$OUT/mp3gain"
