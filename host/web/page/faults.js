// The turns that went wrong.

const FAULTS = new Map([
  ["overwrite", "rejected: patch would overwrite entries"],
  ["schema", "rejected: patch broke the schema"],
  ["syntax", "rejected: not understood"],
  ["cut_off", "rejected: cut off"],
  ["refusal", "refused by the model"],
  ["no_action", "no action"],
  ["repeated", "repeated an earlier turn"],
  ["wasted", "wasted"],
]);

const faultName = (kind) => FAULTS.get(kind) ?? `${kind.replace("failed:", "")} failed`;
const faultBadges = (kinds) => kinds.map((kind) => [badge(faultName(kind), "bad"), " "]);
const faultsUrl = (run, kind) => url("run", run.run, "faults", { kind });
const faultCount = (run) => `${whole(run.faults.turns)} of ${counted(run.spent.turns, "turn")}`;
/** Each with its count, the commonest first. */
const faultKinds = (run) => Object.entries(run.faults.by_kind).sort(([, a], [, b]) => b - a);

/** For the overview, right below its answers. */
function faultLine(run) {
  const invalid = run.invalid_submissions - (run.audit?.thrown_out_count ?? 0);
  if (run.faults.turns === 0 && invalid === 0) return null;
  return h(
    "div.card.faults",
    h(
      "p.row",
      run.faults.turns > 0 && h("a", { href: faultsUrl(run) }, h("strong", `${faultCount(run)} went wrong`)),
      faultKinds(run).map(([kind, count]) => link(faultsUrl(run, kind), `${faultName(kind)} (${whole(count)})`)),
      invalid > 0 && link(submissionsUrl(run, { show: "invalid" }), counted(invalid, "invalid submission")),
    ),
  );
}

function faultTable(run) {
  if (run.faults.turns === 0)
    return card("Turns that went wrong", null, h("p.quiet", "No reply was rejected, and no action failed."));
  const columns = [
    ["kind", ([kind]) => faultName(kind)],
    ["#turns", ([kind, count]) => link(faultsUrl(run, kind), whole(count))],
    ["part of all turns", ([, count]) => bar(count / run.spent.turns)],
  ];
  const note = h("p.quiet", "A turn may be of several kinds. It is wasted if it achieved nothing at all.");
  return card("Turns that went wrong", link(faultsUrl(run), faultCount(run)), table(faultKinds(run), columns), note);
}

async function faultsView(run) {
  if (run.faults.turns === 0) return faultTable(run);
  const { kind } = here().options;
  const all = (await readList(run, "faults", run.faults.turns)).map(([branch, turn, ofRun, kinds]) => ({
    branch,
    turn,
    ofRun,
    kinds,
  }));
  const turns = kind ? all.filter((it) => it.kinds.includes(kind)) : all;
  const columns = [
    ["turn", (it) => foundAt(run, it)],
    ["what went wrong", (it) => faultBadges(it.kinds)],
    ["#turn of the run", (it) => whole(it.ofRun)],
  ];
  const title = [counted(turns.length, "turn"), kind && quiet(` · ${faultName(kind)}`)];
  return [faultTable(run), card(title, pager(turns.length), table(pageOf(turns), columns))];
}
