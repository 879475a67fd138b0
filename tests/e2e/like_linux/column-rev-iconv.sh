# Small filters of text.
printf 'id name score\n1 Émile 3.5\n\n22 東京\n' > table
column -t table
column -t -R 1 -o ' | ' table
printf 'a,,c\nlong,b,\n' | column -t -s, -N X,Y,Z -H Y
printf 'k=1\n' | column -J -s= -N key,value
seq 12 | column -c 32; seq 5 | column -x -c 24
printf 'héllo\nno newline' | rev; echo
export NAME='a&b' PORT=80
echo '$NAME ${PORT} $UNSET. ${PORT:-1} $1' | envsubst
echo '$NAME $PORT' | envsubst '$PORT'
echo 'é€' | iconv -t UTF-16 | od -An -tx1
echo 'é😀' | iconv -t UTF-16BE | iconv -f UTF-16BE
printf 'caf\351 \200\n' | iconv -f CP1252 -t UTF-8
echo 'Straße – “é”' | iconv -t ASCII//TRANSLIT
echo 'aéb' | iconv -c -t ASCII
echo 'aéb' | iconv -t ASCII 2>/dev/null; echo " $?"
less -R table | cmp - table && more < table | cmp - table && echo copied
