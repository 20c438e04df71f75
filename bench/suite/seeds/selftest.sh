printf 'o\004' >fits
