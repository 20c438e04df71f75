compile="$CC $CFLAGS -w -DNDEBUG -I$CONFIGURED/libtiff -I$CONFIGURED/port -I$SRC/tiff/libtiff -I$SRC/tiff/port"
$compile -c $(ls "$SRC"/tiff/libtiff/tif_*.c | grep -v win32)
ar rcs libtiff.a ./*.o
for tool in tiffcrop tiffcp; do
	$compile "$SRC/tiff/tools/$tool.c" libtiff.a -lm -o "$OUT/$tool"
done
