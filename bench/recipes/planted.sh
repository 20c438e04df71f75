# readelf with one file replaced, linked with the rest of this flavour's binutils.
tree=$WORK/../binutils
$CC $CFLAGS -w -DHAVE_CONFIG_H -DLOCALEDIR='""' -I"$tree/binutils" -I"$tree/bfd" -I"$SRC/binutils/binutils" \
	-I"$SRC/binutils/bfd" -I"$SRC/binutils/include" -I"$SRC/binutils/zlib" -c "$SRC/../planted/readelf.c"
$CC $CFLAGS readelf.o "$tree/binutils/version.o" "$tree/binutils/unwind-ia64.o" "$tree/binutils/dwarf.o" \
	"$tree/binutils/demanguse.o" "$tree/binutils/elfcomm.o" "$tree/libiberty/libiberty.a" "$tree/zlib/libz.a" \
	"$tree/libsframe/.libs/libsframe.a" -o planted
cp planted "$OUT"
