# Programs in bc: functions, arrays, loops, printing, and input from files and stdin.
cat > lib.bc <<'END'
/* Recursion goes
   deep. */
define sum(n) { if (n == 0) return 0; return n + sum(n - 1); }
define peek() { return (x); }  # sees its caller's x
define hide() {
  auto x
  x = 5
  return peek()
}
define void fill(*into[], copy[]) { into[0] = 7; copy[0] = 8; }
END
echo 'sum(20000); x = 1; hide(); x; fill(a[], b[]); a[0]; b[0]' | bc -q lib.bc
echo 'for (i = 0; i < 9; i++) { if (i % 2) continue else if (i > 5) break; print i, "\t\q\n"; }' | bc
echo 'while (n < 3) v[n++] += n; v[2]; --n; "as\n is"; print "\n"; halt; 1' | bc
printf 'read() * read()\nquit\n' > ask.bc
printf '6\n-7.5\n' | bc ask.bc
