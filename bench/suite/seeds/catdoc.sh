cp "$SRC/antiword/Docs/testdoc.doc" .
cat >letter.rtf <<'END'
{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\froman Times;}}{\info{\title Letter}}
\pard\f0\fs24 Dear reader,\par The caf\'e9 opens at {\b nine}.\tab Tea costs \u8364?2.\par
\trowd\cellx1000\cellx2000\intbl tea\cell milk\cell\row}
END
