# zip makes and changes archives, and unzip lists, tests and extracts them.
mkdir -p app/src
seq 500 > app/src/numbers.txt; echo note > app/note.log
printf '#!/bin/sh\necho ran\n' > app/run; chmod 755 app/run; ln -s run app/link
touch -d @1000000000 app/src/numbers.txt app/run app/note.log
zip -ry all app -x '*.log' | sort
unzip -q all -d out; out/app/run; readlink out/app/link; stat -c %Y out/app/run
zip -j flat.zip app/src/numbers.txt app/run
zip flat.zip app/note.log
unzip -l flat.zip
unzip -v flat.zip
unzip -t flat.zip
unzip -p flat.zip run
unzip flat.zip -x run -d some
echo mine > some/numbers.txt
unzip -q flat.zip numbers.txt -d some 2>/dev/null; echo $?; cat some/numbers.txt
unzip -qo flat.zip '*.txt' -d some; wc -l < some/numbers.txt
zip -d flat.zip 'app/*'; unzip -Z1 flat.zip
zip flat.zip missing; echo $?
unzip -q flat.zip missing 2>&1; echo $?
unzip missing.zip 2>&1; echo $?
