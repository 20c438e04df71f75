for unit in charsets substmap fileutil confutil numutils ole catdoc reader writer analyze rtfread xls2csv sheet xlsparse; do
	$CC $CFLAGS -w -std=gnu89 -DHAVE_CONFIG_H -I"$CONFIGURED/src" -DCATDOC_VERSION='"0.95"' \
		-DCHARSETPATH="\"$CONFIGURED/maps\"" -DSYSTEMRC='"/dev/null"' -DUSERRC='".catdocrc"' -c "$SRC/catdoc/src/$unit.c"
done
common="charsets.o substmap.o fileutil.o confutil.o numutils.o ole.o"
$CC $CFLAGS catdoc.o reader.o writer.o analyze.o rtfread.o $common -o "$OUT/catdoc"
$CC $CFLAGS xls2csv.o sheet.o xlsparse.o $common -lm -o "$OUT/xls2csv"
