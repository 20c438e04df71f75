for part in libdwarf dwarfdump; do
	mkdir $part
	(cd $part && $CC $CFLAGS -w -DCONFPREFIX=/nonexistent -I"$CONFIGURED" -I"$CONFIGURED/libdwarf" \
		-I"$SRC/dwarfutils/libdwarf" -c $(grep "/$part/[^/]*$" "$CONFIGURED/sources"))
done
ar rcs libdwarf.a libdwarf/*.o
$CC $CFLAGS dwarfdump/*.o libdwarf.a -o "$OUT/dwarfdump"
