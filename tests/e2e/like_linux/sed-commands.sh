n() { seq "$1" | { shift; sed "$@"; } | tr '\n' ' '; echo; }
n 9 -n '2,4p;$p'; n 9 '0~3d'; n 9 -n '2~4p'; n 9 -n '/4/,+2p'; n 9 -n '5,~4p'; n 5 -n '4,2p'; n 9 '2,/[15]/!d'
n 3 '0,/1/s/./x/'; n 3 '1,/1/s/./x/'; n 9 -n '/2/,/6/{//!p}'; n 3 -n '\,2,Ip'; n 6 -n '/5/,$ { = ; p }'
n 2 'a after'; n 2 '1i\  indented'; n 4 '2,3c new'; n 3 '2!c\x'; n 2 -e '1a\' -e 'one\ntwo' -e '$i\\ttab'
n 2 '1{a\
first\
  second
}'
n 3 '1!G;h;$!d'; n 5 'N;s/\n/+/'; n 5 -n 'n;p'; n 4 '$!N;P;D'; n 3 ':a;N;$!ba;s/\n/,/g'; n 3 -n 'H;${x;s/\n/-/g;p}'
n 3 's/2/x/;T;s/$/!/'; n 3 '2z'; n 2 '1e echo ran'; n 3 -n '$='; n 1 F; n 2 '#n
1p # comment'
seq 5 | sed 2q7; echo "$?"; seq 5 | sed 2Q; printf 'a\tb\\\001é\n' | sed -n 'l;l 5'
printf 'a\nb' | sed p; echo '|'; printf 'a' | sed '$a\'; printf 'a' | sed 'a x'; printf 'a' | sed G; echo '|'
printf 'x\ny\n' > extra; n 3 '2r extra'; n 3 'R extra'; n 1 '0r extra'; n 1 'r missing'
n 4 -n '/[24]/w even'; cat even; n 2 -n 's/1/one/w /dev/stdout'
printf '1d\ns/2/two/\n' > script; n 3 -f script -e '$d'
