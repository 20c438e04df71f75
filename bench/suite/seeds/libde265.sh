# Three frames of a moving gradient, 64 pixels square.
/usr/bin/python3 - >../gradient.yuv <<'END'
import sys
for frame in range(3):
    sys.stdout.buffer.write(bytes((3 * x + 2 * y + 9 * frame) % 256 for y in range(96) for x in range(64)))
END
encode() { x265 --input ../gradient.yuv --input-res 64x64 --fps 25 --no-info --pools none --frame-threads 1 "$@"; }
encode --frames 1 -o still.265
encode --ctu 16 -o moving.265
encode --ctu 32 --output-depth 10 --bframes 0 -o deep.265
