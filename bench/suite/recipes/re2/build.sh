$CXX $CXXFLAGS -w -DNDEBUG -I"$CONFIGURED" -c "$CONFIGURED"/re2/*.cc "$CONFIGURED"/util/rune.cc "$CONFIGURED"/util/strutil.cc
$CXX $CXXFLAGS -I"$CONFIGURED" "$RECIPE/harness.cc" ./*.o $LIB_FUZZING_ENGINE -pthread -o "$OUT/re2"
