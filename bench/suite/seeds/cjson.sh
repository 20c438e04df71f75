for file in test1 test2 test7; do
	cp "$SRC/cjson/tests/inputs/$file" .
done
