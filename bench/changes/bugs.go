package changes

// A bug is a statement that goes at the start of one of libtiff's functions.
type bug struct{ name, file, function, code string }

// The first five lie in a line that every input which enters the function runs, and
// the others behind a new condition. Each needs values that ordinary files do not have.
var bugs = []bug{
	{"samples", "libtiff/tif_read.c", "TIFFFillStrip",
		`static volatile char seen[96]; seen[tif->tif_dir.td_samplesperpixel > 96 ? 0 : tif->tif_dir.td_samplesperpixel] = 1;`},
	{"bands", "libtiff/tif_lzw.c", "LZWPreDecode",
		`static volatile uint32_t bands; bands = tif->tif_dir.td_imagelength / (tif->tif_dir.td_rowsperstrip ^ 1200);`},
	{"ratio", "libtiff/tif_fax3.c", "Fax3PreDecode",
		`static volatile uint32_t ratio; ratio = 1728 / (tif->tif_dir.td_imagewidth ^ (tif->tif_dir.td_imagelength + 301));`},
	{"tiles", "libtiff/tif_tile.c", "TIFFNumberOfTiles",
		`static volatile char sizes[4001]; sizes[tif->tif_dir.td_tilewidth % 4002] = 1;`},
	{"columns", "tools/tiffcrop.c", "extractCompositeRegions",
		`volatile char *marks = calloc(700, 1); marks[image->width > 700 ? 0 : image->width] = 1; free((void *)marks);`},
	{"escape", "libtiff/tif_packbits.c", "PackBitsDecode",
		`if (tif->tif_rawcc > 40 && tif->tif_rawcp[0] == 0x80 && tif->tif_rawcp[1] == 0x5a)
		{ volatile char run[24]; run[tif->tif_rawcp[2] & 31] = 1; }`},
	{"title", "libtiff/tif_dirread.c", "TIFFFetchNormalTag",
		`if (dp->tdir_tag == 40091 && dp->tdir_type == 1 && dp->tdir_count < 300)
		{ volatile char *title = calloc(256, 1); title[dp->tdir_count] = 1; free((void *)title); }`},
	{"rows", "libtiff/tif_predict.c", "PredictorSetup",
		`if (tif->tif_dir.td_orientation == 7 && tif->tif_dir.td_bitspersample == 16)
		{ volatile char *row = _TIFFmalloc(8); _TIFFfree((void *)row); if (tif->tif_dir.td_imagewidth % 5 == 3) row[0] = 1; }`},
	{"marker", "libtiff/tif_next.c", "NeXTDecode",
		`if (tif->tif_rawcc > 8 && memcmp(tif->tif_rawcp, "NX2", 3) == 0)
		{ static volatile int step; step = 640 / (tif->tif_rawcp[3] - 17); }`},
	{"strips", "libtiff/tif_luv.c", "LogLuvSetupDecode",
		`if (tif->tif_dir.td_imagelength > 500 && tif->tif_dir.td_imagelength < 520)
		{ static volatile char lengths[16]; lengths[tif->tif_dir.td_imagelength - 501] = 1; }`},
}
