source='int total = 3; int scale(int); int add(int n) { return total += scale(n); }'
echo "$source" | $CC -O2 -xc -c - -o add.o
echo "$source" | $CC -O2 -xc -c -m32 - -o add32.o
echo "$source" | $CC -O2 -xc -fPIC -shared -nostdlib -s -fuse-ld=lld - -o libadd.so
chmod a-x libadd.so
