cat >scale.abc <<'END'
X:1
T:Scale
M:4/4
L:1/8
Q:1/4=120
K:G
|:"G"GABc d2ef|"D7"g2 (3fed [ce]2 z2:|
END
# A ProTracker module of one sample and one pattern, and a MIDI file of two notes.
/usr/bin/python3 - <<'END'
import struct
samples = struct.pack(">22sHBBHH", b"square", 16, 0, 64, 0, 16) + struct.pack(">22sHBBHH", b"", 0, 0, 0, 0, 1) * 30
pattern = bytes([0x01, 0xAC, 0x1C, 0x30]).ljust(1024, b"\0")
with open("note.mod", "wb") as file:
    file.write(b"note".ljust(20, b"\0") + samples + b"\x01\x7f" + bytes(128) + b"M.K." + pattern + b"\x40" * 16 + b"\xc0" * 16)
track = bytes.fromhex("00ff510307a120 00c000 00903c40 60803c00 00904040 60804000 00ff2f00")
with open("notes.mid", "wb") as file:
    file.write(b"MThd" + struct.pack(">IHHH", 6, 0, 1, 96) + b"MTrk" + struct.pack(">I", len(track)) + track)
END
