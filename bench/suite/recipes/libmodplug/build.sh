library=$SRC/libmodplug/src
flags="-w -fno-exceptions -DMODPLUG_BUILD -DHAVE_STDINT_H -DHAVE_SETENV -DHAVE_SINF -I$library -I$library/libmodplug"
$CXX $CXXFLAGS $flags -std=gnu++98 -c "$library"/*.cpp
$CXX $CXXFLAGS $flags "$RECIPE/harness.cc" ./*.o $LIB_FUZZING_ENGINE -o "$OUT/libmodplug"
