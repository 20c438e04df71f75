# The program looks for its character maps in a system folder; point that at the source's own.
sed "s|\"/usr/share/antiword\"|\"$SRC/antiword/Resources\"|" "$SRC/antiword/antiword.h" >antiword.h
objects=$(make -s -f "$SRC/antiword/Makefile.Linux" --eval 'objects: ; @echo $(OBJS)' objects)
for object in $objects; do
	$CC $CFLAGS -w -DNDEBUG -I"$SRC/antiword" -include antiword.h -c "$SRC/antiword/${object%.o}.c"
done
$CC $CFLAGS $objects -o "$OUT/antiword"
