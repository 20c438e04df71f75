photograph=$SRC/libjpeg-turbo/testimages/testorig.jpg
jpegtran -crop 32x32+96+48 "$photograph" >colour.jpg
jpegtran -crop 75x20+96+48 "$photograph" >wide.jpg
jpegtran -crop 32x32+96+48 -grayscale "$photograph" >grey.jpg
