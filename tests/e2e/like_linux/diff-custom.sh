printf 'gone\nsame\nold\nalso same\n' >a
printf 'same\nnew\nalso same\nadded' >b
diff --new-line-format= --unchanged-line-format= a b; echo $?
diff --old-line-format='-%L' --new-line-format='+%L' --unchanged-line-format=' %L' a b; echo
diff --unchanged-line-format= --old-line-format= --new-line-format='%dn: %l 100%%
' a b
diff --line-format='[%l]' a a; echo $?
diff --changed-group-format='%>' --unchanged-group-format= a b
diff --changed-group-format='%<' --unchanged-group-format= a b
diff --old-group-format='(%<)' --new-group-format='{%>}' --unchanged-group-format='=%=' a b
diff -u --line-format=%L a b; echo $?
