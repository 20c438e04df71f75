for file in minisblack-2c-8b-alpha.tiff palette-1c-1b.tiff test_two_ifds.tif logluv-3c-16b.tiff; do
	cp "$SRC/tiff/test/images/$file" .
done
