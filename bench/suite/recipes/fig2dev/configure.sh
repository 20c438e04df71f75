"$SRC/fig2dev/configure" --without-png --disable-dependency-tracking ac_cv_header_zlib_h=no
