printf '%s\n' '(ab+|c[d-f]*)x' 'some text to match: abbx' >choice
printf '%s\n' '(?i)\b(\w+)@(\w+)\.org$' 'write to Someone@example.org' >address
printf '%s\n' '\d{2,4}-\pL+?[^\s]' '2020-März, 99-x!' >classes
