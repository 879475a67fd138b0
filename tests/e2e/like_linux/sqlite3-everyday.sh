sqlite3 shop.db <<'END'
CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT UNIQUE, price REAL);
INSERT INTO items (name, price) VALUES ('tea', 2.5), ('jam, red', 4), ('éclair', NULL);
END
sqlite3 shop.db 'SELECT * FROM items' .tables .schema
sqlite3 -header -csv shop.db 'SELECT * FROM items'
sqlite3 -json shop.db 'SELECT name, price FROM items WHERE id < 3'
sqlite3 -header -column shop.db 'SELECT id, name FROM items'
sqlite3 shop.db '.mode markdown' 'SELECT avg(price) / 3 AS third, 0.1 + 0.2 AS sum FROM items'
printf 'item,count\n1,3\n2,1\n1,4\n' >sales.csv
sqlite3 shop.db '.import --csv sales.csv sales' \
    'SELECT name, sum(count), rank() OVER (ORDER BY sum(count)) FROM sales JOIN items ON id = item GROUP BY name'
echo 'x|y' | sqlite3 :memory: 'CREATE TABLE t (a, b)' '.import /dev/stdin t' 'SELECT b FROM t'
sqlite3 :memory: "SELECT sqrt(2), pow(2, 10), '{\"a\": [1, 2]}' ->> '\$.a[1]', date('2024-02-28', '+2 days'), 'ab' REGEXP 'b\$'"
sqlite3 :memory: "CREATE VIRTUAL TABLE d USING fts5(t); INSERT INTO d VALUES ('red fox'), ('hen'); SELECT * FROM d('fox')"
sqlite3 shop.db '.dump items' | sqlite3 copy.db
sqlite3 copy.db '.once names.txt' 'SELECT name FROM items' '.backup saved.db' VACUUM
sqlite3 :memory: '.shell wc -l names.txt'
sqlite3 saved.db "ATTACH 'shop.db' AS shop; SELECT count(*) FROM items, shop.sales; PRAGMA integrity_check"
sqlite3 shop.db 'SELECT * FROM missing'
echo "missing: $?"
sqlite3 log.db 'PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t SELECT value FROM generate_series(1, 50000)'
sqlite3 log.db 'PRAGMA journal_mode; SELECT sum(n) FROM t; PRAGMA journal_mode = DELETE'
# This sort is too large for SQLite's cache, so it uses a temporary file.
sqlite3 log.db "SELECT count(*) FROM (SELECT DISTINCT printf('%0200d', n) AS wide FROM t ORDER BY wide)"
# A reader that is killed leaves no lock behind.
sqlite3 log.db 'SELECT n FROM t' | head -1
sqlite3 log.db 'DELETE FROM t'
# Writers take turns.
for writer in 1 2 3; do
    sqlite3 -cmd '.timeout 20000' log.db 'INSERT INTO t SELECT value FROM generate_series(1, 20000)' &
done
wait
sqlite3 log.db 'SELECT count(*) FROM t; PRAGMA integrity_check'
ls
