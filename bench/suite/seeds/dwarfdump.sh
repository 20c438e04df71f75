source='struct pair { int n; const char *name; }; int scale(int); int add(struct pair *p) { int n = p->n; return n + scale(n); }'
compile() { echo "$source" | $CC -O2 -fdebug-compilation-dir=. -xc -c - "$@"; }
compile -gdwarf-4 -o dwarf4.o
compile -gdwarf-5 -o dwarf5.o
compile -gdwarf-2 -m32 -o dwarf2.o
