sox -R -n -r 8000 -b 16 ../tone.wav synth 0.1 sine 440
lame --quiet -t --id3v1-only --tt Tone ../tone.wav plain.mp3
# The same sound with the APE tag that mp3gain leaves on a file.
lame --quiet -t ../tone.wav tagged.mp3
/usr/bin/python3 - >>tagged.mp3 <<'END'
import struct, sys
fields = {b"MP3GAIN_MINMAX": b"101,210", b"MP3GAIN_UNDO": b"+001,+001,N",
          b"REPLAYGAIN_TRACK_GAIN": b"-1.250000 dB", b"REPLAYGAIN_TRACK_PEAK": b"0.700000"}
items = b"".join(struct.pack("<II", len(value), 0) + name + b"\0" + value for name, value in fields.items())
frame = lambda flags: b"APETAGEX" + struct.pack("<IIII8x", 2000, len(items) + 32, len(fields), flags)
sys.stdout.buffer.write(frame(0xA0000000) + items + frame(0x80000000))
END
