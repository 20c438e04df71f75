for file in testdoc.doc; do
	cp "$SRC/antiword/Docs/$file" .
done
