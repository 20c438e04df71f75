for unit in json_reader json_value json_writer; do
	$CXX $CXXFLAGS -I"$SRC/libjsoncpp/include" -c "$SRC/libjsoncpp/src/lib_json/$unit.cpp"
done
$CXX $CXXFLAGS -I"$SRC/libjsoncpp/include" "$RECIPE/harness.cc" ./*.o $LIB_FUZZING_ENGINE -o jsoncpp
cp jsoncpp "$OUT"
