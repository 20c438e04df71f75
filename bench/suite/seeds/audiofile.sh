tone() { sox -R -n -r 8000 "$@" synth 0.02 sine 440; }
tone -b 16 -c 2 pcm.wav
tone -e ms-adpcm adpcm.wav
tone -b 16 pcm.aiff
tone -e u-law law.au
