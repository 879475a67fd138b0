# tree draws directories, and file names the kinds of files.
mkdir -p app/src/deep app/empty app/.cache; cd app
printf '#include <stdio.h>\nint main(void) { return 0; }\n' > src/main.c
printf '#!/usr/bin/env python3\nprint(1)\n' > src/deep/tool.py; chmod 755 src/deep/tool.py
echo '{"a": [1, null]}' > data.json; printf 'é\r\n' > notes; ln -s src/main.c link
tree
tree -a -d --noreport
tree -F -L 2 --dirsfirst -I 'empty|*.json'
tree -P '*.py' --prune --charset=ascii
tree -if src
tree -J src
tree missing; echo $?
printf '\0\1\2\3' > bytes; printf '\0asm\1\0\0\0' > module; : > nothing; printf 'a,b\n1,2\n3,4\n' > table
gzip -nc table > table.gz; tar cf table.tar table
file bytes data.json link missing module notes nothing src src/main.c src/deep/tool.py table*
file -b --mime-type data.json table.gz src
file -bi notes; file -bL link
printf 'caf\351' | file -
