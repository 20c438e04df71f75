for file in doc/examples/test2.xml doc/examples/test3.xml example/gjobs.xml; do
	cp "$SRC/libxml2/$file" .
done
