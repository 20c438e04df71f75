"$SRC/catdoc/configure" --disable-wordview --with-output=utf-8
# make install gives the substitution maps these names.
cp -r "$SRC/catdoc/charsets" maps
mv maps/ascii.spc maps/ascii.specchars
mv maps/ascii.rpl maps/ascii.replchars
