library=$SRC/audiofile/libaudiofile
flags="-w -DNDEBUG -DHAVE_CONFIG_H -I$CONFIGURED -I$library"
$CC $CFLAGS $flags -c "$library"/*.c "$library"/alac/*.c
# Later standards refuse its shifts of negative constants.
$CXX $CXXFLAGS $flags -std=gnu++98 -fno-exceptions -c \
	$(ls "$library"/*.cpp "$library"/alac/*.cpp "$library"/modules/*.cpp | grep -v /UT_)
$CXX $CXXFLAGS $flags "$RECIPE/harness.cc" ./*.o $LIB_FUZZING_ENGINE -o "$OUT/audiofile"
