"$SRC/audiofile/configure" --disable-flac --disable-docs --disable-examples --disable-dependency-tracking
