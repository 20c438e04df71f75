# The fuzzer, and the compiler with only the passes that the peer's builds load.
cp -a "$SOURCE/." .
export LLVM_CONFIG=llvm-config-19 NO_PYTHON=1 AFL_NO_X86=1
make afl-fuzz afl-showmap
make -f GNUmakefile.llvm ./afl-cc ./afl-compiler-rt.o ./SanitizerCoveragePCGUARD.so ./afl-llvm-dict2file.so \
	./cmplog-routines-pass.so ./cmplog-instructions-pass.so ./cmplog-switches-pass.so ./split-switches-pass.so
make -C utils/aflpp_driver libAFLDriver.a
