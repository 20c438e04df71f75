for file in test_two_ifds.tif miniswhite-1c-1b.tiff palette-1c-1b.tiff; do
	cp "$SRC/tiff/test/images/$file" .
done
