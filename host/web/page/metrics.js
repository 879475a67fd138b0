// Charts of the metrics, which are the numbers that a scorer reports beside the score, against the budget spent.

/** A metric's value, or null. Only own properties count, since a metric may have any name, such as `constructor`. */
const metricOf = (metrics, name) => (metrics && Object.hasOwn(metrics, name) ? metrics[name] : null);

function metricChart(run, name, measure) {
  const measureIndex = MEASURES.indexOf(measure);
  const spent = run.spent[measure.key];
  const bests = bestsFromStart(run)
    .map(({ at, metrics }) => ({ at, value: metricOf(metrics, name) }))
    .filter(({ value }) => value != null);
  const submissions = run.metric_dots
    .map(([at, score, metrics]) => ({ at, isValid: score != null, value: metricOf(metrics, name) }))
    .filter(({ value }) => value != null);
  const values = [...bests, ...submissions].map(({ value }) => value);
  const xAxis = { ...measure, domain: [0, spent || 1] };
  const yAxis = { domain: padded(extent(values), 0.1), format: formatScore };
  const { svg, plot, x, y } = chart(`${name} against the budget spent`, halfChartWidth(), 220, xAxis, yAxis);

  const pointOf = ({ at, value }) => [x(at[measureIndex]), y(value)];
  const validPoints = submissions.filter(({ isValid }) => isValid).map(pointOf);
  const invalidPoints = submissions.filter(({ isValid }) => !isValid).map(pointOf);
  plot.append(
    h(
      "g",
      h("path.dot", { d: dotsPath(validPoints) }),
      h("path.unscored", { d: invalidPoints.map((point) => crossPath(...point)).join("") }),
      bests.length > 0 && h("path.best", { d: `${staircasePath(bests.map(pointOf))}H${x(spent)}` }),
    ),
  );
  const atStart = formatScore(metricOf(run.start.metrics, name));
  const atBest = formatScore(metricOf(run.best?.metrics, name));
  const caption = h("p", h("strong", name), quiet(` · ${atBest}, from ${atStart}`));
  return h("div.metric", { "data-key": name }, caption, h("div.scroll", svg));
}

function metricCharts(run) {
  const allMetrics = [
    run.start.score != null && run.start.metrics,
    ...run.bests.map(({ metrics }) => metrics),
    ...run.metric_dots.map(([, , metrics]) => metrics),
  ];
  const names = [...new Set(allMetrics.flatMap((metrics) => Object.keys(metrics || {})))].slice(0, PAGE_LENGTH);
  if (names.length === 0) return null;
  const measure = chosenMeasure(run);
  const charts = names.map((name) => metricChart(run, name, measure));
  const hasUnscored = run.metric_dots.some(([, score]) => score == null);
  return card(
    "Metrics",
    null,
    h("div.columns", charts),
    legend(
      ["best", "of the best so far"],
      SUBMISSIONS_IN_LEGEND,
      hasUnscored && ["unscored", "invalid or thrown out", crossPath(14, 7)],
    ),
  );
}
