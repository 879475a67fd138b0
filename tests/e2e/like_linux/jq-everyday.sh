cat >users.json <<'END'
[{"name": "Ann", "age": 31, "tags": ["a", "b"], "city": "Zürich"},
 {"name": "Bob", "age": 25, "tags": [], "city": null},
 {"name": "Cy", "age": 31, "tags": ["b"], "city": "Rome"}]
END
jq '.[0]' users.json
jq -r '.[] | select(.age > 30) | "\(.name)\t\(.city)"' users.json
jq -c 'group_by(.age) | map({age: .[0].age, names: map(.name)})' users.json
jq -r '.[] | [.name, .age, .city // "none"] | @csv, @tsv, @sh' users.json
jq 'map(.age) | add / length, (max | sqrt), 1 / 3' users.json
jq -cS --arg name Di --argjson age 7 '.[1] | .name = $name | .age += $age | del(.tags)' users.json
jq -ac '[.[].city], [paths(type == "array")]' users.json
jq -c 'reduce .[].tags[] as $tag ({}; .[$tag] += 1) | to_entries' users.json
echo '"user-42@example.org"' | jq -c 'test("^USER"; "i"), capture("(?<id>[0-9]+)"), gsub("[aeiou]"; "_"), @base64'
echo 1700000000 | jq -r 'todate, strftime("%A %d %B %Y %j %Z"), (todate | fromdate)'
echo '"2015-03-05 23:51:47 +0000"' | jq -c 'strptime("%F %T %z") | ., mktime'
printf 'a,1\nb,2\n' | jq -Rnc '[inputs | split(",") | {(.[0]): (.[1] | tonumber)}] | add'
seq 3 | jq -s add
mkdir filters
echo 'def twice: . * 2;' >filters/lib.jq
echo 'include "lib"; $data[0] | length | twice' >filters/main.jq
(cd filters && jq -n -L . --slurpfile data ../users.json -f main.jq)
WHO=me jq -nr '$ENV.WHO'
jq -e '.[1].city' users.json
echo "null: $?"
jq '.name' users.json
echo "wrong type: $?"
jq '.[' users.json
echo "syntax: $?"
jq . missing.json
echo "missing: $?"
