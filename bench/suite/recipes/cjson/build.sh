$CC $CFLAGS -I"$SRC/cjson" "$RECIPE/harness.c" "$SRC/cjson/cJSON.c" $LIB_FUZZING_ENGINE -lm -o "$OUT/cjson"
