for file in data/legacy_test_complex_01.json jsonchecker/pass1.json jsonchecker/pass3.json; do
	cp "$SRC/libjsoncpp/test/$file" .
done
