cmake -G Ninja "$SRC/tiff" -DBUILD_SHARED_LIBS=OFF -Dcxx=OFF -Dtiff-tests=OFF -Dtiff-contrib=OFF -Dtiff-docs=OFF \
	-Dzlib=OFF -Dlibdeflate=OFF -Dpixarlog=OFF -Djpeg=OFF -Dold-jpeg=OFF -Djbig=OFF -Dlerc=OFF -Dlzma=OFF \
	-Dzstd=OFF -Dwebp=OFF
