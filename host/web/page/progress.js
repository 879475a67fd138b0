// The best score against the budget spent, and how the best came about.

/** The measures of a budget. In the server's data, `at` lists how much of each had been spent, in this order. */
const MEASURES = [
  { name: "turns", key: "turns", format: formatCompact, smallestStep: 1 },
  { name: "tokens", key: "tokens", format: formatCompact, smallestStep: 1 },
  { name: "dollars", key: "usd", format: (usd) => `$${usd}` },
  { name: "time", key: "seconds", format: formatDuration },
];
const NOTHING_SPENT = [0, 0, 0, 0];
const FORK_LABEL_WIDTH = 72;
/** With more dropped branches than this, each is only a cross, without its curve. */
const MAX_CURVE_BRANCHES = 48;
const SUBMISSIONS_IN_LEGEND = [
  "dot",
  "submission",
  dotsPath([
    [8, 9],
    [19, 5],
  ]),
];

const usableMeasures = (run) => MEASURES.filter(({ key }) => key === "turns" || run.spent[key] > 0);

/** The measure that the URL names, or else the measure in which the largest part of the budget is spent. */
function chosenMeasure(run) {
  const usable = usableMeasures(run);
  const named = usable.find(({ name }) => name === currentRoute().options.by);
  if (named) return named;
  const fractionSpent = ({ key }) => (run.budget[key] ? run.spent[key] / run.budget[key] : -1);
  return usable.reduce((a, b) => (fractionSpent(b) > fractionSpent(a) ? b : a));
}

/** The start, if it is valid, and then the submissions that were a new best. */
const bestsFromStart = (run) =>
  [{ at: NOTHING_SPENT, ...run.start }, ...run.bests].filter((best) => best.score != null);

/**
 * The chart's `zoom`, and the bests that are `inFrame`. Early gains often dwarf the later ones, which are what forks
 * are for. So the close-up begins at the best that held when a tenth of `spent` was gone.
 */
function chooseZoom(bests, measureIndex, spent) {
  const lastEarly = bests.findLastIndex((best) => best.at[measureIndex] <= 0.1 * spent);
  const later = bests.slice(Math.max(0, lastEarly));
  const span = (series) => Math.abs(series.at(-1).score - series[0].score);
  const canZoom = span(later) > 0 && span(later) < span(bests);
  let zoom = "whole";
  if (canZoom) zoom = currentRoute().options.zoom || (span(later) < 0.3 * span(bests) ? "close-up" : "whole");
  return { canZoom, zoom, inFrame: zoom === "close-up" ? later : bests };
}

/**
 * The submissions that led to the best, each as `[at, score]`, or null if they all lie on the curve of the best score.
 * They leave that curve when a strategy builds on a submission that is not the best.
 */
function separateDescent(run, bests) {
  const descent = [[NOTHING_SPENT, run.start.score], ...run.descent].filter(([, score]) => score != null);
  const isOnBestCurve = ([at, score]) => bests.some((best) => best.at[0] === at[0] && best.score === score);
  return run.descent.length > 0 && !descent.every(isOnBestCurve) ? descent : null;
}

/** A dropped branch's curve, which ends in a cross at `endX`. `pointOf` turns an `at` and a score into pixels. */
function droppedBranchPath(dropped, pointOf, endX, hasCurve) {
  const points = dropped.points.filter(([, score]) => score != null).map(([at, score]) => pointOf(at, score));
  if (points.length === 0) return null;
  const curve = hasCurve ? `${staircasePath(points)}H${endX}` : "";
  const tip = `Branch ${dropped.branch} was dropped; its best was ${formatScore(dropped.score)}`;
  return h("path.dropped", { d: curve + crossPath(endX, points.at(-1)[1]), "data-tip": tip });
}

/** A label above each fork's line, except where it would overlap the label before or leave the chart. */
function forkLabels(forks, xOf, y, width) {
  const labels = [];
  let freeFrom = -Infinity;
  for (const fork of forks) {
    const x = xOf(fork.at);
    if (x < freeFrom || x + FORK_LABEL_WIDTH > width) continue;
    labels.push(svgText("fork", x + 1, y, `round ${fork.number}`));
    freeFrom = x + FORK_LABEL_WIDTH;
  }
  return labels;
}

function scoreChart(run) {
  const bests = bestsFromStart(run);
  if (bests.length === 0) return card("Best score", null, h("p.quiet", "No submission has been valid."));

  const measure = chosenMeasure(run);
  const measureIndex = MEASURES.indexOf(measure);
  const spent = run.spent[measure.key];
  const budget = run.status === "running" ? (run.budget[measure.key] ?? 0) : 0;
  const { canZoom, zoom, inFrame } = chooseZoom(bests, measureIndex, spent);
  const scoresInFrame = inFrame.flatMap((best) => [best.score, best.held_out_score ?? best.score]);
  const xAxis = { ...measure, domain: [0, Math.max(spent, budget) || 1] };
  const yAxis = { domain: padded(extent(scoresInFrame), 0.1), format: formatScore };
  const width = chartWidth(CHART_WIDTH);
  const { svg, plot, x, y, top, bottom } = chart("The best score against the budget spent", width, 330, xAxis, yAxis);

  const xOf = (at) => x(at[measureIndex]);
  const pointOf = (at, score) => [xOf(at), Math.max(top - 20, Math.min(bottom + 20, y(score)))];
  const curve = (series, key) => `${staircasePath(series.map((best) => pointOf(best.at, best[key])))}H${x(spent)}`;
  const bestPoint = (best) => {
    const tip = `${formatScore(best.score)}, branch ${best.branch}, turn ${best.turn}\n${best.note}`;
    return linkedPoint(turnUrl(run, best.branch, best.turn), tip, pointOf(best.at, best.score));
  };
  const { forks, dropped } = run;
  const heldOut = bests.filter((best) => best.held_out_score != null);
  const descent = separateDescent(run, bests);
  const hasFewDropped = dropped.length <= MAX_CURVE_BRANCHES;
  plot.append(
    h(
      "g",
      forks.map((fork) =>
        h("path.fork", { d: `M${xOf(fork.at)},${top}V${bottom}`, opacity: Math.min(1, 30 / forks.length) }),
      ),
      h("path.dot", { d: dotsPath(run.dots.map(([at, score]) => pointOf(at, score))) }),
      dropped.map((branch) => droppedBranchPath(branch, pointOf, xOf(branch.ended), hasFewDropped)),
      heldOut.length > 0 && h("path.held-out", { d: curve(heldOut, "held_out_score") }),
      descent && h("path.ancestry", { d: staircasePath(descent.map(([at, score]) => pointOf(at, score))) }),
      h("path.best", { d: curve(bests, "score") }),
      run.bests.length <= PAGE_LENGTH && run.bests.map(bestPoint),
    ),
  );
  svg.append(...forkLabels(forks, xOf, top - 7, width));

  const measureNames = usableMeasures(run).map(({ name }) => name);
  return card(
    ["Best score ", quiet(run.goal === "maximize" ? "· higher is better" : "· lower is better")],
    h(
      "span.row",
      canZoom && optionLinks("zoom", ["whole", "close-up"], zoom),
      optionLinks("by", measureNames, measure.name),
    ),
    h("div.scroll", svg),
    legend(
      ["best", "best so far"],
      heldOut.length > 0 && ["held-out", "its held-out score"],
      descent && ["ancestry", "the submissions that led to the best"],
      forks.length > 0 && ["fork", "fork", "M14,0V14"],
      dropped.length > 0 && ["dropped", "dropped branch", `M2,7H21${crossPath(21, 7)}`],
      SUBMISSIONS_IN_LEGEND,
      zoom === "close-up" && quiet(`The start, ${formatScore(run.start.score)}, is off the scale.`),
    ),
  );
}

/** A gain as the change of the score, so with a minus where lower is better. A step towards the best may be a loss. */
function gainText(run, gain) {
  if (gain == null) return "first valid";
  if (gain === 0) return "no change";
  const hasRisen = run.goal === "maximize" ? gain > 0 : gain < 0;
  return `${hasRisen ? "+" : "−"}${formatScore(Math.abs(gain))}${gain < 0 ? ", a loss" : ""}`;
}

function colouredGain(run, gain) {
  const text = gainText(run, gain);
  if (gain < 0) return h("span.bad", text);
  return gain === 0 ? quiet(text) : h("span.good", text);
}

function largestGains(run) {
  if (run.gains === 0) return null;
  const columns = [
    ["#gain", (step) => h("a.good", { href: diffUrl(run, step.from, step.snapshot) }, gainText(run, step.gain))],
    ["#score", (step) => formatScore(step.score)],
    ["found by", (step) => turnLink(run, step)],
    ["note", (step) => step.note],
  ];
  const linkToAll = link(url("run", run.run, "gains"), `all ${counted(run.gains, "step")}, with diffs`);
  return card("The largest gains on the way to the best", linkToAll, table(run.largest_gains, columns));
}

/** One submission on the way to the best, with its diff. */
async function stepCard(run, step, isOpenAtFirst) {
  const heldOut = run.has_held_out && quiet(` · held-out ${formatScore(step.held_out_score)}`);
  const title = [`${step.number}. `, formatScore(step.score), " ", colouredGain(run, step.gain), heldOut];
  const makeDiff = () => snapshotDiff(step.from, step.snapshot);
  const diff = await foldable(`gain ${step.number} ${step.snapshot}`, "What it changed", makeDiff, isOpenAtFirst);
  const secondParent = step.second_parent && [
    quiet(labelText(step) && " · ", "second parent "),
    branchLink(run, step.second_parent),
  ];
  const origin = labelText(step) || secondParent ? h("p", labelList(step), secondParent) : null;
  const links = h("span.row", turnLink(run, step), link(filesUrl(run, step.snapshot), "files"));
  return card(title, links, origin, step.note && h("p", step.note), !run.is_environment && diff);
}

async function gainsView(run) {
  if (run.gains === 0) return h("p.quiet", "No submission has beaten the start.");
  const readPage = async () => ({ steps: await read("run", run.run, "gains", pageIndex()), count: run.gains });
  // The steps are pinned, since a new best may descend from quite other submissions.
  const { steps, count } = await pinForVisit("gains", `${run.gains} ${run.last_gain.snapshot}`, readPage);
  const start = run.from_empty ? "an empty workspace" : `the start, ${formatScore(run.start.score)},`;
  const introduction =
    `${counted(count, "step")} led from ${start} to the best. ` +
    "The newest is first, and each is compared with the one before it.";
  const cards = await Promise.all(steps.map((step, index) => stepCard(run, step, index < 3)));
  return [h("p.quiet", introduction), cards, pager(count)];
}
