// The scorer's further numbers, each against the budget spent.

/** A metric's name may be any text, such as `constructor`. */
const metricOf = (metrics, name) => (metrics && Object.hasOwn(metrics, name) ? metrics[name] : null);

function metricChart(run, name, measure) {
  const [axis, spent] = [MEASURES.indexOf(measure), run.spent[measure.key]];
  const bests = [{ at: [0, 0, 0, 0], ...run.start }, ...run.bests]
    .filter((it) => it.score != null)
    .map((it) => ({ at: it.at, value: metricOf(it.metrics, name) }))
    .filter((it) => it.value != null);
  const submissions = run.metric_dots
    .map(([at, own, metrics]) => ({ at, isValid: own != null, value: metricOf(metrics, name) }))
    .filter((it) => it.value != null);
  const values = [...bests, ...submissions].map((it) => it.value);
  const across = { ...measure, domain: [0, spent || 1] };
  const { svg, plot, x, y } = chart(`${name} against the budget spent`, halfChartWidth(), 220, across, {
    domain: padded(extent(values), 0.1),
    format: score,
  });
  const place = (it) => [x(it.at[axis]), y(it.value)];
  plot.append(
    h(
      "g",
      h("path.dot", { d: dots(submissions.filter((it) => it.isValid).map(place)) }),
      h("path.unscored", {
        d: submissions
          .filter((it) => !it.isValid)
          .map((it) => cross(...place(it)))
          .join(""),
      }),
      bests.length > 0 && h("path.best", { d: `${staircase(bests.map(place))}H${x(spent)}` }),
    ),
  );
  const [first, last] = [run.start, run.best].map((it) => score(metricOf(it?.metrics, name)));
  return h(
    "div.metric",
    { "data-key": name },
    h("p", h("strong", name), quiet(` · ${last}, from ${first}`)),
    h("div.scroll", svg),
  );
}

function metricCharts(run) {
  const measured = [
    run.start.score != null && run.start.metrics,
    ...run.bests.map((it) => it.metrics),
    ...run.metric_dots.map(([, , metrics]) => metrics),
  ];
  const names = [...new Set(measured.flatMap((metrics) => Object.keys(metrics || {})))].slice(0, PAGE_LENGTH);
  if (names.length === 0) return null;
  const [, measure] = chosenMeasure(run);
  const hasUnscored = run.metric_dots.some(([, own]) => own == null);
  return card(
    "Metrics",
    null,
    h(
      "div.columns",
      names.map((name) => metricChart(run, name, measure)),
    ),
    legend(
      ["best", "of the best so far"],
      [
        "dot",
        "submission",
        dots([
          [8, 9],
          [19, 5],
        ]),
      ],
      hasUnscored && ["unscored", "invalid or thrown out", cross(14, 7)],
    ),
  );
}
