# Debian's source leaves out the generated tables.
cp -r "$SRC/re2/." .
make REBUILD_TABLES=1 re2/perl_groups.cc re2/unicode_casefold.cc re2/unicode_groups.cc
