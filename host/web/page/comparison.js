// The view of what `forkflush compare` found. An arm is one of the ways to run that are compared.

const formatThreeDecimals = (value) => value.toFixed(3);
const formatInterval = (ends, format) => (ends ? ends.map(format).join(" to ") : "–");

/** A row for each arm: its runs, their mean, and the mean's interval. An arm is `{name, runs, estimate}`. */
function intervalChart(arms) {
  const values = arms
    .flatMap(({ runs, estimate }) => [...runs.map(({ score }) => score), ...(estimate?.interval ?? []), estimate?.mean])
    .filter((value) => value != null);
  if (values.length === 0) return h("p.quiet", "No run had a valid submission.");

  const width = chartWidth(CHART_WIDTH);
  // On a narrow screen, an arm's name goes above its row.
  const { left, rowHeight, nameRaise } =
    width < 700 ? { left: 24, rowHeight: 60, nameRaise: 24 } : { left: 220, rowHeight: 40, nameRaise: 0 };
  const domain = padded(extent(values));
  const bottom = arms.length * rowHeight;
  const x = scale(domain, [left, width - 30]);
  const armRow = ({ name, runs, estimate }, index) => {
    const y = (index + 1) * rowHeight - 20;
    const runPoint = ({ run, score, seed }) =>
      linkedPoint(url("run", run), `${formatScore(score)}, seed ${seed}`, [x(score), y + 10], { fill: "var(--quiet)" });
    const errorBar = ([low, high]) => h("path.best", { d: `M${x(low)},${y - 8}v8m0,-4H${x(high)}m0,-4v8` });
    const meanPoint = (mean) =>
      h("circle.point", { cx: x(mean), cy: y - 4, r: 6, "data-tip": `mean ${formatScore(mean)}` });
    return [
      svgText("strong.halo", 0, y + 4 - nameRaise, name.slice(-30)),
      runs.filter(({ score }) => score != null).map(runPoint),
      estimate?.interval && errorBar(estimate.interval),
      estimate && meanPoint(estimate.mean),
    ];
  };
  const axis = ticks(domain, tickCount(width)).map((value) => [
    h("path.grid", { d: `M${x(value)},0V${bottom}` }),
    svgText("", x(value), bottom + 16, formatScore(value), "middle"),
  ]);
  const attributes = {
    viewBox: `0 0 ${width} ${bottom + 22}`,
    role: "group",
    "aria-label": "Means with their intervals",
  };
  return h("div.scroll", h("svg.chart", attributes, axis, arms.map(armRow)));
}

/** Only the runs in `availableIds` are links. The others have been removed, or left out of a report. */
function comparedRunTable(runs, availableIds) {
  const idCell = ({ run: id }) => {
    if (availableIds.has(id)) return h("a.mono", { href: url("run", id) }, id);
    return [h("span.mono", id), quiet(isReport ? " not in the report" : " removed")];
  };
  const columns = [
    ["run", idCell],
    ["arm", (run) => run.arm],
    ["#seed", (run) => run.seed],
    ["#best", (run) => formatScore(run.score)],
    runs.some((run) => run.held_out_score != null) && ["#held-out", (run) => formatScore(run.held_out_score)],
    ["#turns", (run) => formatInteger(run.spent.turns)],
  ];
  return h("div.tall", table(runs, columns));
}

/** The statistics of each arm on one task. */
function armTable(rows) {
  const columns = [
    ["arm", (row) => row.arm],
    ["#runs", (row) => `${row.runs}${row.invalid ? ` (${row.invalid} invalid)` : ""}`],
    ["#mean", (row) => formatScore(row.raw?.mean)],
    ["#95% interval", (row) => formatInterval(row.raw?.interval, formatScore)],
    ["#normalised", (row) => formatThreeDecimals(row.normalised.mean)],
    rows.some((row) => row.held_out) && ["#held-out", (row) => formatScore(row.held_out?.mean)],
    rows.some((row) => row.mean_tokens) && ["#tokens a run", (row) => formatInteger(row.mean_tokens)],
    rows.some((row) => row.mean_usd) && ["#cost a run", (row) => formatDollars(row.mean_usd ?? 0)],
    ...Object.keys(rows[0].mean_metrics).map((name) => [`#${name}`, (row) => formatScore(row.mean_metrics[name])]),
  ];
  return table(rows, columns);
}

function taskCard(comparison, task, availableIds) {
  const rows = comparison.rows.filter((row) => row.task === task.name);
  const runs = comparison.arms.flatMap((arm) =>
    comparison.runs.filter((run) => run.task === task.name && run.arm === arm),
  );
  const arms = rows.map((row) => ({
    name: row.arm,
    runs: runs.filter((run) => run.arm === row.arm),
    estimate: row.raw,
  }));
  const twoDots = dotsPath([8, 19].map((x) => [x, 7]));
  return card(
    [task.name, quiet(task.goal === "maximize" ? " · higher is better" : " · lower is better")],
    null,
    intervalChart(arms),
    legend(["best", "mean, with its 95% interval"], ["dot", "a run's best", twoDots]),
    armTable(rows),
    h("h2", "Its runs"),
    comparedRunTable(runs, availableIds),
  );
}

/** A row without a task has an arm's statistics over all tasks. */
function allTasksCard(comparison) {
  const rows = comparison.rows.filter((row) => row.task == null);
  const arms = rows.map((row) => ({ name: row.arm, runs: [], estimate: row.normalised }));
  const title = ["All tasks", quiet(" · normalised from each task's worst run, 0, to its best, 1")];
  return card(title, null, intervalChart(arms));
}

function verdictCell({ difference, better, within_noise }) {
  if (difference === 0) return badge("a tie");
  return [`${better} leads `, within_noise ? badge("within noise") : badge("more than noise", "good")];
}

function differenceCard(differences) {
  const columns = [
    ["arms", ({ better, worse }) => `${better} and ${worse}`],
    ["verdict", verdictCell],
    ["#normalised lead", ({ difference }) => formatThreeDecimals(difference)],
    ["#95% interval", ({ interval }) => formatInterval(interval, formatThreeDecimals)],
    ["#p", ({ p }) => formatThreeDecimals(p)],
  ];
  return card("Is the difference more than noise?", null, table(differences, columns));
}

async function comparisonView(id) {
  const availableIds = new Set((await read("runs")).runs.map(({ run }) => run));
  const comparison = await read("comparison", id);
  const { tasks, arms, agent, runs, differences, prompt_cap } = comparison;
  const cap = prompt_cap ? ` · prompts within ${prompt_cap} tokens` : "";
  return [
    h("div.row", h("h1", arms.join(" · ")), quiet(`${agent} · ${counted(runs.length, "run")}${cap}`)),
    differences.length > 0 && differenceCard(differences),
    tasks.length > 1 && allTasksCard(comparison),
    tasks.map((task) => taskCard(comparison, task, availableIds)),
  ];
}
