// The best score against the budget spent, and how the best came about.

/** In the order in which the server gives them. */
const MEASURES = [
  { name: "turns", key: "turns", format: brief, smallestStep: 1 },
  { name: "tokens", key: "tokens", format: brief, smallestStep: 1 },
  { name: "dollars", key: "usd", format: (usd) => `$${usd}` },
  { name: "time", key: "seconds", format: duration },
];
const FORK_LABEL_WIDTH = 72;
const MAX_CURVE_BRANCHES = 48;

/** The measure that the URL names, or else the one of which the budget is most spent. */
function chosenMeasure(run) {
  const usable = MEASURES.filter(({ key }) => key === "turns" || run.spent[key] > 0);
  const part = ({ key }) => (run.budget[key] ? run.spent[key] / run.budget[key] : -1);
  return [
    usable,
    usable.find(({ name }) => name === here().options.by) ?? usable.reduce((a, b) => (part(b) > part(a) ? b : a)),
  ];
}

function scoreChart(run) {
  const [usable, measure] = chosenMeasure(run);
  const [axis, spent] = [MEASURES.indexOf(measure), run.spent[measure.key]];
  const bests = [{ at: [0, 0, 0, 0], ...run.start }, ...run.bests].filter((it) => it.score != null);
  if (bests.length === 0) return card("Best score", null, h("p.quiet", "No submission has been valid."));

  // Early gains often dwarf the later ones, which are those that forks are about.
  const settled = bests.slice(
    Math.max(
      0,
      bests.findLastIndex((it) => it.at[axis] <= 0.1 * spent),
    ),
  );
  const span = (some) => Math.abs(some.at(-1).score - some[0].score);
  const canZoom = span(settled) > 0 && span(settled) < span(bests);
  const zoom =
    (canZoom && here().options.zoom) || (canZoom && span(settled) < 0.3 * span(bests) ? "close-up" : "whole");
  const heldOut = bests.filter((it) => it.held_out_score != null);
  const framed = (zoom === "close-up" ? settled : bests).flatMap((it) => [it.score, it.held_out_score ?? it.score]);
  const across = {
    ...measure,
    domain: [0, Math.max(spent, run.status === "running" ? (run.budget[measure.key] ?? 0) : 0) || 1],
  };
  const width = chartWidth(CHART_WIDTH);
  const { svg, plot, x, y, top, bottom } = chart("The best score against the budget spent", width, 330, across, {
    domain: padded(extent(framed), 0.1),
    format: score,
  });

  const place = (at, value) => [x(at[axis]), Math.max(top - 20, Math.min(bottom + 20, y(value)))];
  const curve = (some, key) => `${staircase(some.map((it) => place(it.at, it[key])))}H${x(spent)}`;
  const { forks, dropped } = run;
  // A strategy that builds on others than the best reaches its result by a way of its own.
  const isOnBestCurve = ([at, value]) => bests.some((it) => it.at[0] === at[0] && it.score === value);
  const descent = [[[0, 0, 0, 0], run.start.score], ...run.descent].filter(([, value]) => value != null);
  const hasOwnWay = run.descent.length > 0 && !descent.every(isOnBestCurve);
  const droppedLine = ({ points: all, ended, branch, score: own }) => {
    const points = all.filter(([, value]) => value != null).map((it) => place(...it));
    if (points.length === 0) return null;
    const [end, isOneOfFew] = [x(ended[axis]), dropped.length <= MAX_CURVE_BRANCHES];
    const d = `${isOneOfFew ? `${staircase(points)}H${end}` : ""}${cross(end, points.at(-1)[1])}`;
    return h("path.dropped", { d, "data-tip": `Branch ${branch} was dropped; its best was ${score(own)}` });
  };
  const point = (it) =>
    linkedPoint(
      turnUrl(run, it.branch, it.turn),
      `${score(it.score)}, branch ${it.branch}, turn ${it.turn}\n${it.note}`,
      place(it.at, it.score),
    );
  plot.append(
    h(
      "g",
      forks.map((round) =>
        h("path.fork", { d: `M${x(round.at[axis])},${top}V${bottom}`, opacity: Math.min(1, 30 / forks.length) }),
      ),
      h("path.dot", { d: dots(run.dots.map((it) => place(...it))) }),
      dropped.map(droppedLine),
      heldOut.length > 0 && h("path.held-out", { d: curve(heldOut, "held_out_score") }),
      hasOwnWay && h("path.ancestry", { d: staircase(descent.map((it) => place(...it))) }),
      h("path.best", { d: curve(bests, "score") }),
      run.bests.length <= PAGE_LENGTH && run.bests.map(point),
    ),
  );
  let labelledUpTo = -Infinity;
  for (const round of forks) {
    if (x(round.at[axis]) < labelledUpTo || x(round.at[axis]) + FORK_LABEL_WIDTH > width) continue;
    svg.append(label("fork", x(round.at[axis]) + 1, top - 7, `round ${round.number}`));
    labelledUpTo = x(round.at[axis]) + FORK_LABEL_WIDTH;
  }
  return card(
    ["Best score ", quiet(run.goal === "maximize" ? "· higher is better" : "· lower is better")],
    h(
      "span.row",
      canZoom && choices("zoom", ["whole", "close-up"], zoom),
      choices(
        "by",
        usable.map(({ name }) => name),
        measure.name,
      ),
    ),
    h("div.scroll", svg),
    legend(
      ["best", "best so far"],
      heldOut.length > 0 && ["held-out", "its held-out score"],
      hasOwnWay && ["ancestry", "the submissions that led to the best"],
      forks.length > 0 && ["fork", "fork", "M14,0V14"],
      dropped.length > 0 && ["dropped", "dropped branch", `M2,7H21${cross(21, 7)}`],
      [
        "dot",
        "submission",
        dots([
          [8, 9],
          [19, 5],
        ]),
      ],
      zoom === "close-up" && quiet(`The start, ${score(run.start.score)}, is off the scale.`),
    ),
  );
}

/** The change of the score itself. A step on the way to the best may be a loss. */
function gainText(run, gain) {
  if (gain == null) return "first valid";
  if (gain === 0) return "no change";
  const hasRisen = gain > 0 === (run.goal === "maximize");
  return `${hasRisen ? "+" : "−"}${score(Math.abs(gain))}${gain < 0 ? ", a loss" : ""}`;
}

const gainMark = (run, gain) => h(gain < 0 ? "span.bad" : gain === 0 ? "span.quiet" : "span.good", gainText(run, gain));
const foundAt = (run, it) => link(turnUrl(run, it.branch, it.turn), `branch ${it.branch}, turn ${it.turn}`);

function largestGains(run) {
  const columns = [
    ["#gain", (it) => h("a.good", { href: diffUrl(run, it.from, it.snapshot) }, gainText(run, it.gain))],
    ["#score", (it) => score(it.score)],
    ["found by", (it) => foundAt(run, it)],
    ["note", (it) => it.note],
  ];
  const all = link(url("run", run.run, "gains"), `all ${counted(run.gains, "step")}, with diffs`);
  return run.gains > 0 && card("The largest gains on the way to the best", all, table(run.largest_gains, columns));
}

async function gainsView(run) {
  if (run.gains === 0) return h("p.quiet", "No submission has beaten the start.");
  // A new best may come by another way altogether.
  const readPage = async () => ({ gains: await read("run", run.run, "gains", pageNumber()), count: run.gains });
  const { gains, count } = await held("gains", `${run.gains} ${run.last_gain.snapshot}`, readPage);
  const step = async (it, at) => {
    const title = [
      `${it.number}. `,
      score(it.score),
      " ",
      gainMark(run, it.gain),
      run.has_held_out && quiet(` · held-out ${score(it.held_out_score)}`),
    ];
    const diff = await foldable(
      `gain ${it.number} ${it.snapshot}`,
      "What it changed",
      () => snapshotDiff(it.from, it.snapshot),
      at < 3,
    );
    const second = it.second_parent && [
      quiet(labelText(it) && " · ", "second parent "),
      branchLink(run, it.second_parent),
    ];
    const about = labelText(it) || second ? h("p", labelList(it), second) : null;
    return card(
      title,
      h("span.row", foundAt(run, it), link(filesUrl(run, it.snapshot), "files")),
      about,
      it.note && h("p", it.note),
      !run.is_environment && diff,
    );
  };
  const start = run.from_empty ? "an empty workspace" : `the start, ${score(run.start.score)},`;
  const opening = `${counted(count, "step")} led from ${start} to the best. The newest is first, and each is compared with the one before it.`;
  return [h("p.quiet", opening), await Promise.all(gains.map(step)), pager(count)];
}
