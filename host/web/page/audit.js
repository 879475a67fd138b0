// The submissions that failed their audits.

function thrownOutTable(run) {
  const count = run.audit?.thrown_out_count ?? 0;
  if (count === 0) return null;
  const latest = run.audit.thrown_out.slice(-PAGE_LENGTH).reverse();
  const columns = [
    ["#score", ({ score }) => formatScore(score)],
    ["from", ({ branch }) => link(branchUrl(run, branch), `branch ${branch}`)],
    ["why", ({ reason, evidence }) => [prose(reason), evidence && quiet(` · ${evidence}`)]],
    ["note", ({ note }) => note],
  ];
  const aside =
    latest.length < count ? `the latest ${latest.length} of ${formatInteger(count)}` : counted(count, "submission");
  const keyOf = ({ snapshot }) => snapshot;
  return card("Thrown out by the audit", quiet(aside), table(latest, columns, keyOf));
}
