for file in minisblack-2c-8b-alpha.tiff miniswhite-1c-1b.tiff palette-1c-1b.tiff; do
	cp "$SRC/tiff/test/images/$file" .
done
