# Each output format of diff, with hunks where GNU diff puts them.
printf 'int main()\n{\n\ta();\n\tb();\n\n\tc();\n\td();\n\te();\n}\n' > old
printf 'int main()\n{\n\ta();\n\tb();\n\n\tb();\n\n\tc();\n\tx();\n\te();\n}' > new
diff old new; echo $?
diff -u --label a/f --label b/f old new
diff -U0 -p -L old -L new old new
diff -C1 -L old -L new old new
diff -y -W 50 old new; echo
diff -y --suppress-common-lines old new
diff -n old new; echo
diff -u --color=always -L old -L new old new
diff -u /dev/null old | tail -n +3
printf 'a\nb\nc\na\nb\nb\na\n' > one; printf 'c\nb\na\nb\na\nc\n' > two
diff one two
cat one | diff -s - one; echo $?
