for file in basn0g08.png basn3p04.png basn6a08.png; do
	cp "$SRC/libpng1.6/contrib/pngsuite/$file" .
done
