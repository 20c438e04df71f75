program=$SRC/fig2dev/fig2dev
$CC $CFLAGS -w -DHAVE_CONFIG_H -DI18N_DATADIR="\"$program/i18n\"" -I"$CONFIGURED" -I"$program" \
	-c $(ls "$program"/*.c "$program"/dev/*.c | grep -v readpng)
$CC $CFLAGS ./*.o -lm -o "$OUT/fig2dev"
