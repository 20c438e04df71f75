$CC $CFLAGS "$RECIPE/harness.c" $LIB_FUZZING_ENGINE -o "$OUT/selftest"
