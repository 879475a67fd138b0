// What is said of any branch, and what each cost.

const branchUrl = (run, branch) => url("run", run.run, "branch", branch);
const turnUrl = (run, branch, turn) => url("run", run.run, "turn", branch, turn);
/** Larger is better, and no score is worst. */
const merit = (run, value) => (value == null ? -Number.MAX_VALUE : run.goal === "maximize" ? value : -value);

const branchLink = (run, branch) => link(branchUrl(run, branch), branch);
const clipped = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
/** The short ones first, since a long one may be cut. */
const labelsOf = ({ labels }) => Object.entries(labels).sort(([, a], [, b]) => a.length - b.length);
const labelText = (it) =>
  labelsOf(it)
    .map(([name, value]) => `${name} ${value}`)
    .join(" · ");
const labelList = (it) => labelsOf(it).map(([name, value], at) => [at > 0 && quiet(" · "), quiet(`${name} `), value]);
const originOf = (run, it) => [
  it.source ? branchLink(run, it.source) : "the start",
  it.second_parent && [" and ", branchLink(run, it.second_parent)],
];

function fate(run, it) {
  const standing = it.has_led
    ? badge("led on", "led")
    : it.is_cut
      ? badge("cut")
      : it.is_dropped
        ? badge("dropped")
        : null;
  return [
    standing,
    " ",
    it.set_aside && badge("set aside", "bad"),
    " ",
    run.last_gain?.branch === it.branch && badge("found the best", "good"),
  ];
}

function promptChart(run) {
  if (run.prompts.length === 0) {
    const reason =
      run.agent === "tuner"
        ? "The tuner has no prompt."
        : run.agent === "model"
          ? "There has been no turn."
          : "An agent program does not report it for each turn.";
    return card("Prompt size", null, h("p.quiet", reason));
  }
  const across = { ...MEASURES[0], name: "turn of the run", domain: [0, run.spent.turns] };
  const up = { domain: [0, 1.1 * extent(run.prompts.map(([, tokens]) => tokens))[1]], format: brief, smallestStep: 1 };
  const { svg, plot, x, y } = chart("The tokens of each turn's prompt", halfChartWidth(), 240, across, up);
  const point = ([at, tokens, branch, turn]) =>
    linkedPoint(
      turnUrl(run, branch, turn),
      `${counted(tokens, "token")}, branch ${branch}, turn ${turn}`,
      [x(at), y(tokens)],
      { radius: 3 },
    );
  plot.append(...run.prompts.map(point));
  return card(["Prompt size ", quiet("· tokens")], null, h("div.scroll", svg));
}

async function branchesView(run) {
  const branches = await read("run", run.run, "branches", pageNumber());
  const key = ["usd", "tokens", "turns"].find((measure) => run.spent[measure] > 0) ?? "turns";
  const most = extent(branches.map((it) => it.spent[key]))[1];
  const columns = [
    ["branch", (it) => branchLink(run, it.branch)],
    ["from", (it) => originOf(run, it)],
    branches.some(labelText) && ["labels", labelList],
    new Set(branches.map((it) => it.model)).size > 1 && ["model", (it) => it.model],
    ["#inherited", (it) => score(it.inherited_score)],
    ["#its best", (it) => score(it.score)],
    ["", (it) => fate(run, it)],
    ["#turns", (it) => whole(it.spent.turns)],
    run.spent.tokens > 0 && ["#tokens", (it) => whole(it.spent.tokens)],
    run.spent.usd > 0 && ["#cost", (it) => dollars(it.spent.usd)],
    [key === "usd" ? "dollars" : key, (it) => bar(it.spent[key] / most)],
  ];
  const asked =
    run.spent_on_questions.tokens > 0 &&
    h("p.quiet", link(url("run", run.run, "questions"), "Questions"), ` took another ${questionsCost(run)}.`);
  return [
    h("div.columns", promptChart(run), faultTable(run)),
    card("What each branch spent", pager(run.branch_count), table(branches, columns), asked),
  ];
}
