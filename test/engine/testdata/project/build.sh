#!/bin/bash -eu
# Written as a project of OSS-Fuzz would be.
$CC $CFLAGS -c $SRC/hash.c -o $WORK/hash.o
ar rcs $WORK/libhash.a $WORK/hash.o
$CXX $CXXFLAGS -std=c++17 $SRC/harness.cc $LIB_FUZZING_ENGINE $WORK/libhash.a -o $OUT/harness
