cmake -G Ninja "$SRC/tiff" -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=OFF -Dcxx=OFF -Dtiff-tests=OFF \
	-Dtiff-contrib=OFF -Dtiff-docs=OFF -Dzlib=OFF -Dlibdeflate=OFF -Dpixarlog=OFF -Djpeg=OFF -Dold-jpeg=OFF \
	-Djbig=OFF -Dlerc=OFF -Dlzma=OFF -Dzstd=OFF -Dwebp=OFF
ninja -j1 tiff2pdf
cp tools/tiff2pdf "$OUT"
