package tracer

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"sort"

	"lurcher/bench/cache"
	"lurcher/bench/debian"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

func photograph(ctx context.Context, b *suite.Builder) (image.Image, error) {
	source, err := debian.Patched.Fetch(ctx, b.Folder, "libjpeg-turbo")
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(source, "testimages", "testorig.jpg"))
	if err != nil {
		return nil, err
	}
	return jpeg.Decode(bytes.NewReader(data))
}

// picture returns the path of a PNG photograph of at least the given size, and
// within a row of pixels of it.
func picture(ctx context.Context, b *suite.Builder, kilobytes int) (string, error) {
	file := b.Path("large", fmt.Sprintf("picture-%dk.png", kilobytes))
	if cache.Exists(file) {
		return file, nil
	}
	photo, err := photograph(ctx, b)
	if err != nil {
		return "", err
	}
	// Copies are stacked further apart than deflate looks back.
	encode := func(rows int) ([]byte, error) {
		picture := image.NewRGBA(image.Rect(0, 0, photo.Bounds().Dx(), rows))
		for y := 0; y < rows; y += photo.Bounds().Dy() {
			draw.Draw(picture, photo.Bounds().Add(image.Pt(0, y)), photo, image.Point{}, draw.Src)
		}
		var encoded bytes.Buffer
		err := png.Encode(&encoded, picture)
		return encoded.Bytes(), err
	}
	data, err := encode(1 + sort.Search(kilobytes*8, func(rows int) bool {
		data, err := encode(1 + rows)
		return err != nil || len(data) >= kilobytes*1000
	}))
	if err != nil {
		return "", err
	}
	return file, cache.Write(file, data)
}

// object returns the path of a relocatable ELF file with debug information, of
// at least the given size: units of zlib and libpng, joined until it is reached.
func object(ctx context.Context, b *suite.Builder, kilobytes int) (string, error) {
	file := b.Path("large", fmt.Sprintf("object-%dk.o", kilobytes))
	for _, name := range []string{"zlib", "libpng1.6"} {
		if _, err := debian.Patched.Fetch(ctx, b.Folder, name); err != nil {
			return "", err
		}
	}
	const script = `
cp "$SRC/libpng1.6/scripts/pnglibconf.h.prebuilt" pnglibconf.h
for unit in "$SRC"/zlib/[actu]*.c "$SRC"/zlib/inf*.c "$SRC"/libpng1.6/png[egmprsw]*.c; do
	$CC -O2 -g -w -I. -I"$SRC/zlib" -c "$unit"
	ld -r ./*.o -o joined
	if [ "$(wc -c <joined)" -ge "$SIZE" ]; then
		mkdir -p "${DEST%/*}"
		exec mv joined "$DEST"
	fi
done
echo "the sources make no object of $SIZE bytes"
exit 1`
	work := b.Path("build", "large", filepath.Base(file))
	return file, cache.Once(work, func() error {
		return process.Script(ctx, script, work, filepath.Join(work, "log"),
			[]string{"CC=" + suite.Clang, "SRC=" + debian.Patched.Root(b.Folder), "DEST=" + file, fmt.Sprint("SIZE=", kilobytes*1000)})
	})
}

// poster is a large JPEG: the photograph, tiled.
func poster(ctx context.Context, b *suite.Builder) (string, error) {
	photo, err := photograph(ctx, b)
	if err != nil {
		return "", err
	}
	const tiles = 6
	size := photo.Bounds().Size()
	poster := image.NewRGBA(image.Rectangle{Max: size.Mul(tiles)})
	for i := range tiles * tiles {
		draw.Draw(poster, photo.Bounds().Add(image.Pt(i%tiles*size.X, i/tiles*size.Y)), photo, image.Point{}, draw.Src)
	}
	var data bytes.Buffer
	if err := jpeg.Encode(&data, poster, nil); err != nil {
		return "", err
	}
	file := b.Path("large", "poster.jpg")
	return file, cache.Write(file, data.Bytes())
}
