make -f "$SRC/sqlite3/Makefile.linux-gcc" TOP="$SRC/sqlite3" BCC=cc sqlite3.c
