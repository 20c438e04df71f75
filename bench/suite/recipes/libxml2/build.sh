"$SRC/libxml2/configure" --cache-file=config.cache --disable-shared --disable-maintainer-mode \
	--disable-dependency-tracking --without-python --without-http --without-ftp --without-lzma \
	--without-zlib --without-iconv --without-icu --without-threads --without-modules --without-schemas \
	--without-schematron --without-c14n --without-debug --without-docbook --without-legacy --without-html \
	--without-catalog --without-xinclude --without-xptr --without-xpath --without-reader --without-writer
make xmllint
cp xmllint "$OUT"
