head -c 1500 "$SRC/zlib/README" | gzip -n >readme.gz
echo hello | gzip -n >hello.gz
seq 300 | gzip -1n >numbers.gz
