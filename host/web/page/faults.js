// The turns that went wrong.

const FAULT_NAMES = new Map([
  ["overwrite", "rejected: patch would overwrite entries"],
  ["schema", "rejected: patch broke the schema"],
  ["syntax", "rejected: not understood"],
  ["cut_off", "rejected: cut off"],
  ["refusal", "refused by the model"],
  ["no_action", "no action"],
  ["repeated", "repeated an earlier turn"],
  ["wasted", "wasted"],
]);

const faultName = (kind) => FAULT_NAMES.get(kind) ?? `${kind.replace("failed:", "")} failed`;
const faultBadges = (kinds) => kinds.map((kind) => [badge(faultName(kind), "bad"), " "]);
const faultsUrl = (run, kind) => url("run", run.run, "faults", { kind });
const faultCount = (run) => `${formatInteger(run.faults.turns)} of ${counted(run.spent.turns, "turn")}`;
/** Each kind of fault as `[kind, count]`, the commonest first. */
const faultCountsByKind = (run) => Object.entries(run.faults.by_kind).sort(([, a], [, b]) => b - a);

/** One line on the faults and the invalid submissions, for the overview. */
function faultSummary(run) {
  const invalid = run.invalid_submissions - (run.audit?.thrown_out_count ?? 0);
  if (run.faults.turns === 0 && invalid === 0) return null;
  return h(
    "div.card.faults",
    h(
      "p.row",
      run.faults.turns > 0 && h("a", { href: faultsUrl(run) }, h("strong", `${faultCount(run)} went wrong`)),
      faultCountsByKind(run).map(([kind, count]) =>
        link(faultsUrl(run, kind), `${faultName(kind)} (${formatInteger(count)})`),
      ),
      invalid > 0 && link(submissionsUrl(run, { show: "invalid" }), counted(invalid, "invalid submission")),
    ),
  );
}

function faultTable(run) {
  if (run.faults.turns === 0)
    return card("Turns that went wrong", null, h("p.quiet", "No reply was rejected, and no action failed."));
  const columns = [
    ["kind", ([kind]) => faultName(kind)],
    ["#turns", ([kind, count]) => link(faultsUrl(run, kind), formatInteger(count))],
    ["part of all turns", ([, count]) => bar(count / run.spent.turns)],
  ];
  const note = h("p.quiet", "A turn may be of several kinds. It is wasted if it achieved nothing at all.");
  return card(
    "Turns that went wrong",
    link(faultsUrl(run), faultCount(run)),
    table(faultCountsByKind(run), columns),
    note,
  );
}

async function faultsView(run) {
  if (run.faults.turns === 0) return faultTable(run);
  const { kind } = currentRoute().options;
  const rows = await readList(run, "faults", run.faults.turns);
  const allTurns = rows.map(([branch, turn, turnOfRun, kinds]) => ({ branch, turn, turnOfRun, kinds }));
  const turns = kind ? allTurns.filter(({ kinds }) => kinds.includes(kind)) : allTurns;
  const columns = [
    ["turn", (turn) => turnLink(run, turn)],
    ["what went wrong", ({ kinds }) => faultBadges(kinds)],
    ["#turn of the run", ({ turnOfRun }) => formatInteger(turnOfRun)],
  ];
  const title = [counted(turns.length, "turn"), kind && quiet(` · ${faultName(kind)}`)];
  return [faultTable(run), card(title, pager(turns.length), table(pageOf(turns), columns))];
}
