show() { printf '[%s]' "$@"; echo; }
path=/usr/local/lib/archive.tar.gz
show "${path##*/}" "${path%/*}" "${path%%.*}" "${path#*.}" "${path/lib/LIB}" "${path//[aeiou]/<&>}" "${#path}"
show "${path:5:5}" "${path: -6}" "${path:1:-7}" "${path^^}" "${missing:-a b}" ${missing:-a b} "${path:+set}"
word='héllo wörld'; show "${#word}" "${word:1:4}" "${word^}" "${word@Q}"
set -- 'one two' '' three
show "$@"; show $@; show "$*"; show "${@:2}"; show "<$@>"; (IFS=,; show "$*")
set --; show "$@" x; show "$*" x
IFS=: eval 'line=a::b:; show $line'
show {a,b}{1..2} {08..11} {10..0..5} {a..e..2} {x} '{a,b}' {,un}do
count=0; for i in {1..20000}; do count=$((count + 1)); done; echo $count
show $((7 / 2)) $((-7 % 3)) $((2 ** 62)) $((1 << 63)) $((0x1f + 010 + 2#101)) $((count > 5 ? count++ : 0)) $count
list=(a 'b c' [5]=f); list+=(g); unset 'list[0]'
show "${list[@]}" "${!list[@]}" "${#list[@]}" "${list[-1]}" "${list[@]:5:1}"
declare -A seen; for key in pear apple 'a b' "it's" apple; do ((seen[$key]++)); done
for key in "${!seen[@]}"; do echo "$key=${seen[$key]}"; done
declare -p list
name=path; show "${!name}"; declare -n alias=list; alias[9]=z; show "${list[9]}"
mkdir -p d/e; touch a.txt b.txt .hidden 'c d.md' d/e/f.txt
show *.txt; show *; show [!a].t?t; show none*; show "*.txt"; show */
shopt -s globstar nullglob extglob
show **/*.txt none*; show !(*.txt|d)
# Bytes that are not UTF-8 pass through variables and arguments.
raw=$(printf 'a\377\376b'); printf %s "$raw" | od -An -tx1; /bin/echo "${raw#a}" | od -An -tx1
cat <<END
$name $(echo sub) \$name `echo back` "quotes"
END
cat <<-'END'
	$name stays
	END
