// The front page: the store's runs and comparisons.

function costCell({ spent }) {
  if (spent.usd > 0) return formatDollars(spent.usd);
  return spent.tokens > 0 && `${formatCompact(spent.tokens)} tokens`;
}

function runTable(runs) {
  const columns = [
    ["run", (run) => h("a.mono", { href: url("run", run.run) }, run.run)],
    ["task", (run) => run.task],
    ["agent", (run) => (run.agent === "tuner" ? "tuner" : run.agent_name)],
    ["policy", (run) => run.policy],
    ["status", (run) => badge(run.status, run.status)],
    ["#start", (run) => quiet(formatScore(run.start.score))],
    ["#best", (run) => h("strong", formatScore(run.best?.score))],
    ["#turns", (run) => formatInteger(run.spent.turns)],
    ["#cost", costCell],
    ["#started", (run) => quiet(startedAt(run))],
  ];
  return table(runs, columns);
}

function comparisonTable(comparisons) {
  const columns = [
    ["arms", ({ id, arms }) => link(url("comparison", id), arms.join(" · "))],
    ["tasks", ({ tasks }) => tasks.map(({ name }) => name).join(", ")],
    ["agent", ({ agent }) => agent],
    ["#runs", ({ runs }) => runs],
  ];
  return table(comparisons, columns);
}

/** For each task that has several runs, a link to one basin map of them all. */
function jointMapLinks(runs) {
  const mappable = runs.filter((run) => !run.is_environment);
  const links = [];
  for (const [task, runsOfTask] of Map.groupBy(mappable, (run) => run.task)) {
    if (runsOfTask.length < 2) continue;
    const ids = runsOfTask.map(({ run }) => run).join("+");
    links.push(link(url("map", ids), `${task} (${counted(runsOfTask.length, "run")})`));
  }
  return links;
}

async function runsView() {
  const { runs, comparisons } = await read("runs");
  const readable = runs.filter((run) => !run.error);
  const mapLinks = jointMapLinks(readable);
  const list =
    runs.length > 0 ? runTable(pageOf(readable)) : h("p", "To begin: ", h("code", "forkflush run circle-packing"));
  return [
    h("h1", "Runs"),
    runs.filter((run) => run.error).map((run) => notice(run.error)),
    comparisons.length > 0 && card("Comparisons", null, comparisonTable(comparisons)),
    card(counted(runs.length, "run"), pager(readable.length), list),
    mapLinks.length > 0 && card("Basin maps across runs", null, h("p.row", mapLinks)),
  ];
}
