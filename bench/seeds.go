package main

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
	"strings"
)

// A seedMaker writes ordinary files into dir.
type seedMaker func(ctx context.Context, c *Cache, dir string) error

// Seeds returns a folder of three small, ordinary inputs of a target.
func (c *Cache) Seeds(ctx context.Context, target Target) (string, error) {
	dir := c.Path("seeds", target.Name)
	return dir, once(c.Path("build", "seeds", target.Name), func() error {
		if err := emptyFolder(dir); err != nil {
			return err
		}
		for _, seed := range target.seeds {
			data, err := c.readSource(ctx, seed)
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, filepath.Base(seed)), data, 0o644); err != nil {
				return err
			}
		}
		if target.makeSeeds == nil {
			return nil
		}
		return target.makeSeeds(ctx, c, dir)
	})
}

// SeedFiles returns the paths of a target's seeds.
func (c *Cache) SeedFiles(ctx context.Context, target Target) ([]string, error) {
	dir, err := c.Seeds(ctx, target)
	if err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(dir, "*"))
}

// readSource reads a file whose path starts with a source package's name.
func (c *Cache) readSource(ctx context.Context, file string) ([]byte, error) {
	name, _, _ := strings.Cut(file, "/")
	if _, err := c.Source(ctx, name); err != nil {
		return nil, err
	}
	return os.ReadFile(c.Path("src", file))
}

func makeObjects(ctx context.Context, c *Cache, dir string) error {
	const script = `
source='int total = 3; int scale(int); int add(int n) { return total += scale(n); }'
echo "$source" | $CC -O2 -xc -c - -o add.o
echo "$source" | $CC -O2 -xc -c -m32 - -o add32.o
echo "$source" | $CC -O2 -xc -fPIC -shared -nostdlib -s -fuse-ld=lld - -o libadd.so
chmod a-x libadd.so`
	return runScript(ctx, script, dir, dir+".log", []string{"CC=" + clang})
}

func (c *Cache) photograph(ctx context.Context) (image.Image, error) {
	data, err := c.readSource(ctx, "libjpeg-turbo/testimages/testorig.jpg")
	if err != nil {
		return nil, err
	}
	return jpeg.Decode(bytes.NewReader(data))
}

func makeThumbnails(ctx context.Context, c *Cache, dir string) error {
	photo, err := c.photograph(ctx)
	if err != nil {
		return err
	}
	for name, thumbnail := range map[string]draw.Image{
		"colour.jpg": image.NewRGBA(image.Rect(0, 0, 32, 32)),
		"wide.jpg":   image.NewRGBA(image.Rect(0, 0, 75, 20)),
		"grey.jpg":   image.NewGray(image.Rect(0, 0, 32, 32)),
	} {
		draw.Draw(thumbnail, thumbnail.Bounds(), photo, image.Pt(90, 50), draw.Src)
		var file bytes.Buffer
		if err := jpeg.Encode(&file, thumbnail, nil); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), file.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Picture returns the path of a PNG photograph of at least the given size, and
// within a row of pixels of it.
func (c *Cache) Picture(ctx context.Context, kilobytes int) (string, error) {
	file := c.Path("large", fmt.Sprintf("picture-%dk.png", kilobytes))
	if exists(file) {
		return file, nil
	}
	photo, err := c.photograph(ctx)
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
	return file, writeAtomically(file, data)
}

// Object returns the path of a relocatable ELF file with debug information, of
// at least the given size: units of zlib and libpng, joined until it is reached.
func (c *Cache) Object(ctx context.Context, kilobytes int) (string, error) {
	file := c.Path("large", fmt.Sprintf("object-%dk.o", kilobytes))
	for _, name := range []string{"zlib", "libpng1.6"} {
		if _, err := c.Source(ctx, name); err != nil {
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
	work := c.Path("build", "large", filepath.Base(file))
	return file, once(work, func() error {
		return runScript(ctx, script, work, filepath.Join(work, "log"),
			[]string{"CC=" + clang, "SRC=" + c.Path("src"), "DEST=" + file, fmt.Sprint("SIZE=", kilobytes*1000)})
	})
}
