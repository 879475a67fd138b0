// The submissions that failed their audits.

function thrownOut(run) {
  const count = run.audit?.thrown_out_count ?? 0;
  if (count === 0) return null;
  const latest = run.audit.thrown_out.slice(-PAGE_LENGTH).reverse();
  const columns = [
    ["#score", (it) => score(it.score)],
    ["from", (it) => link(branchUrl(run, it.branch), `branch ${it.branch}`)],
    ["why", (it) => [prose(it.reason), it.evidence && quiet(` · ${it.evidence}`)]],
    ["note", (it) => it.note],
  ];
  const aside = quiet(
    latest.length < count ? `the latest ${latest.length} of ${whole(count)}` : counted(count, "submission"),
  );
  return card(
    "Thrown out by the audit",
    aside,
    table(latest, columns, (it) => it.snapshot),
  );
}
