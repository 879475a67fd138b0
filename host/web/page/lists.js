// The list of runs.

async function runsView() {
  const { runs, comparisons } = await read("runs");
  const readable = runs.filter((run) => !run.error);
  const columns = [
    ["run", (run) => h("a.mono", { href: url("run", run.run) }, run.run)],
    ["task", (run) => run.task],
    ["agent", (run) => (run.agent === "tuner" ? "tuner" : run.agent_name)],
    ["policy", (run) => run.policy],
    ["status", (run) => badge(run.status, run.status)],
    ["#start", (run) => quiet(score(run.start.score))],
    ["#best", (run) => h("strong", score(run.best?.score))],
    ["#turns", (run) => whole(run.spent.turns)],
    [
      "#cost",
      ({ spent }) => (spent.usd > 0 ? dollars(spent.usd) : spent.tokens > 0 && `${brief(spent.tokens)} tokens`),
    ],
    ["#started", (run) => quiet(startedAt(run))],
  ];
  const comparisonColumns = [
    ["arms", (it) => link(url("comparison", it.id), it.arms.join(" · "))],
    ["tasks", (it) => it.tasks.map(({ name }) => name).join(", ")],
    ["agent", (it) => it.agent],
    ["#runs", (it) => it.runs],
  ];
  const byTask = [
    ...Map.groupBy(
      readable.filter((run) => !run.is_environment),
      (run) => run.task,
    ),
  ].filter(([, own]) => own.length > 1);
  const maps = byTask.map(([task, own]) =>
    link(url("map", own.map(({ run }) => run).join("+")), `${task} (${counted(own.length, "run")})`),
  );
  return [
    h("h1", "Runs"),
    runs.filter((run) => run.error).map((run) => notice(run.error)),
    comparisons.length > 0 && card("Comparisons", null, table(comparisons, comparisonColumns)),
    card(
      counted(runs.length, "run"),
      pager(readable.length),
      runs.length > 0
        ? table(pageOf(readable), columns)
        : h("p", "To begin: ", h("code", "forkflush run circle-packing")),
    ),
    maps.length > 0 && card("Basin maps across runs", null, h("p.row", maps)),
  ];
}
