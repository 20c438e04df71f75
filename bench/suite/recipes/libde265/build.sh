library=$SRC/libde265/libde265
mkdir libde265
sed 's/@NUMERIC_VERSION@/0x01001100/; s/@PACKAGE_VERSION@/1.0.11/' "$library/de265-version.h.in" >libde265/de265-version.h
flags="-w -std=gnu++11 -DNDEBUG -DHAVE_MALLOC_H -DHAVE_POSIX_MEMALIGN -DHAVE_STDINT_H -I. -I$SRC/libde265 -I$library"
# The decoder alone, without SIMD.
for unit in bitstream cabac contextmodel de265 deblock decctx dpb fallback fallback-dct fallback-motion image \
	intrapred md5 motion nal nal-parser pps refpic sao scan sei slice sps threads transform util vps vui; do
	$CXX $CXXFLAGS $flags -c "$library/$unit.cc"
done
$CXX $CXXFLAGS $flags "$RECIPE/harness.cc" ./*.o $LIB_FUZZING_ENGINE -pthread -o "$OUT/libde265"
