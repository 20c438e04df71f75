cmake -G Ninja "$SRC/libjpeg-turbo" -DCMAKE_BUILD_TYPE=None -DENABLE_SHARED=OFF -DWITH_SIMD=OFF \
	-DWITH_TURBOJPEG=OFF
ninja -j1 djpeg-static
cp djpeg-static "$OUT/djpeg"
