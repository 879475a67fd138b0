// A comparison of arms, which are ways to run.

/** A row for each arm: its runs, their mean, and the mean's interval. */
function intervalChart(rows, runsOf, estimateOf) {
  // On a narrow screen, an arm's name goes above its row.
  const width = chartWidth(CHART_WIDTH);
  const [left, step, nameAbove] = width < 700 ? [24, 60, 24] : [220, 40, 0];
  const values = rows.flatMap((row) => [
    ...runsOf(row).map((run) => run.score),
    ...(estimateOf(row)?.interval ?? []),
    estimateOf(row)?.mean,
  ]);
  const known = values.filter((value) => value != null);
  if (known.length === 0) return h("p.quiet", "No run had a valid submission.");
  const [domain, bottom] = [padded(extent(known)), rows.length * step];
  const x = scale(domain, [left, width - 30]);
  const arm = (row, at) => {
    const [estimate, y] = [estimateOf(row), (at + 1) * step - 20];
    const point = (run) =>
      linkedPoint(url("run", run.run), `${score(run.score)}, seed ${run.seed}`, [x(run.score), y + 10], {
        fill: "var(--quiet)",
      });
    return [
      label("strong.halo", 0, y + 4 - nameAbove, row.arm.slice(-30)),
      runsOf(row)
        .filter((run) => run.score != null)
        .map(point),
      estimate?.interval &&
        h("path.best", { d: `M${x(estimate.interval[0])},${y - 8}v8m0,-4H${x(estimate.interval[1])}m0,-4v8` }),
      estimate &&
        h("circle.point", { cx: x(estimate.mean), cy: y - 4, r: 6, "data-tip": `mean ${score(estimate.mean)}` }),
    ];
  };
  const axis = ticks(domain, tickCount(width)).map((value) => [
    h("path.grid", { d: `M${x(value)},0V${bottom}` }),
    label("", x(value), bottom + 16, score(value), "middle"),
  ]);
  return h(
    "div.scroll",
    h(
      "svg.chart",
      { viewBox: `0 0 ${width} ${bottom + 22}`, role: "group", "aria-label": "Means with their intervals" },
      axis,
      rows.map(arm),
    ),
  );
}

/** A run may have been removed, or left out of a report. `known` has the ids of the others. */
function comparedRuns(runs, known) {
  const columns = [
    [
      "run",
      ({ run }) =>
        known.has(run)
          ? h("a.mono", { href: url("run", run) }, run)
          : [h("span.mono", run), quiet(isReport ? " not in the report" : " removed")],
    ],
    ["arm", (run) => run.arm],
    ["#seed", (run) => run.seed],
    ["#best", (run) => score(run.score)],
    runs.some((run) => run.held_out_score != null) && ["#held-out", (run) => score(run.held_out_score)],
    ["#turns", (run) => whole(run.spent.turns)],
  ];
  return h("div.tall", table(runs, columns));
}

function verdictOf({ difference, better, within_noise }) {
  if (difference === 0) return badge("a tie");
  return [`${better} leads `, within_noise ? badge("within noise") : badge("more than noise", "good")];
}

async function comparisonView(id) {
  const known = new Set((await read("runs")).runs.map(({ run }) => run));
  const { tasks, arms, agent, rows, runs, differences, prompt_cap } = await read("comparison", id);
  const interval = (ends, format) => (ends ? ends.map(format).join(" to ") : "–");
  const places = (value) => value.toFixed(3);
  const ofTask = ({ name, goal }) => {
    const own = rows.filter((row) => row.task === name);
    const columns = [
      ["arm", (row) => row.arm],
      ["#runs", (row) => `${row.runs}${row.invalid ? ` (${row.invalid} invalid)` : ""}`],
      ["#mean", (row) => score(row.raw?.mean)],
      ["#95% interval", (row) => interval(row.raw?.interval, score)],
      ["#normalised", (row) => places(row.normalised.mean)],
      own.some((row) => row.held_out) && ["#held-out", (row) => score(row.held_out?.mean)],
      own.some((row) => row.mean_tokens) && ["#tokens a run", (row) => whole(row.mean_tokens)],
      own.some((row) => row.mean_usd) && ["#cost a run", (row) => dollars(row.mean_usd ?? 0)],
      ...Object.keys(own[0].mean_metrics).map((metric) => [`#${metric}`, (row) => score(row.mean_metrics[metric])]),
    ];
    const ownRuns = arms.flatMap((arm) => runs.filter((run) => run.task === name && run.arm === arm));
    const picture = intervalChart(
      own,
      (row) => ownRuns.filter((run) => run.arm === row.arm),
      (row) => row.raw,
    );
    const key = legend(
      ["best", "mean, with its 95% interval"],
      [
        "dot",
        "a run's best",
        dots([
          [8, 7],
          [19, 7],
        ]),
      ],
    );
    return card(
      [name, quiet(goal === "maximize" ? " · higher is better" : " · lower is better")],
      null,
      picture,
      key,
      table(own, columns),
      h("h2", "Its runs"),
      comparedRuns(ownRuns, known),
    );
  };
  const differenceColumns = [
    ["arms", (it) => `${it.better} and ${it.worse}`],
    ["verdict", verdictOf],
    ["#normalised lead", (it) => places(it.difference)],
    ["#95% interval", (it) => interval(it.interval, places)],
    ["#p", (it) => places(it.p)],
  ];
  return [
    h(
      "div.row",
      h("h1", arms.join(" · ")),
      quiet(`${agent} · ${counted(runs.length, "run")}${prompt_cap ? ` · prompts within ${prompt_cap} tokens` : ""}`),
    ),
    differences.length > 0 && card("Is the difference more than noise?", null, table(differences, differenceColumns)),
    tasks.length > 1 &&
      card(
        ["All tasks", quiet(" · normalised from each task's worst run, 0, to its best, 1")],
        null,
        intervalChart(
          rows.filter((row) => row.task == null),
          () => [],
          (row) => row.normalised,
        ),
      ),
    tasks.map(ofTask),
  ];
}
