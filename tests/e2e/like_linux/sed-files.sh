seq 3 > a; seq 4 6 > b; : > empty; mkdir folder
sed -n '1p;$p' a b empty; sed -s -n '1F;$p' a b; echo x | sed -n 4p a - b
sed p missing a 2>&1 | head -3; sed -n 1p a missing 2>/dev/null; echo "$?"
sed -n p folder a 2>&1; echo "$?"
sed -i 's/1/one/;$d' a b; cat a b
sed -i.bak 1d a; cat a a.bak; sed --in-place='old_*' -e 's/4/four/' b; cat b old_b
sed -n -i '2p' b; cat b; sed -Ei 's/(.)/\1\1/' b; cat b; sed -i '1i head' empty; wc -c < empty
seq 5 > c; sed -i 2q c; cat c; sed -i 's/1/x/w /dev/stdout' c
sed -ie 's/x/y/' c; ls c*
printf '#!/bin/sh\necho old' > run; chmod +x run; sed -i s/old/new/ run; ./run; tail -c 3 run; echo
ln -s a link; sed -i --follow-symlinks s/2/two/ link; cat a; test -L link && echo link
sed -i s/two/2/ link; cat a; test -L link || echo file
sed -i p folder 2>&1; echo "$?"; sed -i p 2>&1; echo "$?"; sed -i '' s/a/b/ a 2>&1; echo "$?"
sed -i 's/(/' a 2>/dev/null; cat a
seq 4 > d; sh -c 'sed 2q; sed s/^/rest/' < d
ls
