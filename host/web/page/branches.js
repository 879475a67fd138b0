// How any view shows a branch, and the view of what each branch cost.

const branchUrl = (run, name) => url("run", run.run, "branch", name);
const turnUrl = (run, branchName, turn) => url("run", run.run, "turn", branchName, turn);
const branchLink = (run, name) => link(branchUrl(run, name), name);
const turnLink = (run, { branch, turn }) => link(turnUrl(run, branch, turn), `branch ${branch}, turn ${turn}`);
const hasFoundBest = (run, { branch }) => run.last_gain?.branch === branch;

/** A score as a number of which more is better, whatever the task's goal. A missing score is the worst. */
function merit(run, score) {
  if (score == null) return -Number.MAX_VALUE;
  return run.goal === "maximize" ? score : -score;
}

/** The text, cut with an ellipsis if it has more than `maxLength` characters. */
function clipped(text, maxLength) {
  const characters = [...text];
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join("")}…` : text;
}

/** A branch's labels, each as `[name, value]`. Short values come first, since the end of the list may be cut. */
const labelsOf = ({ labels }) => Object.entries(labels).sort(([, a], [, b]) => a.length - b.length);
const labelText = (branch) =>
  labelsOf(branch)
    .map(([name, value]) => `${name} ${value}`)
    .join(" · ");
const labelList = (branch) =>
  labelsOf(branch).map(([name, value], index) => [index > 0 && quiet(" · "), quiet(`${name} `), value]);

function parentLinks(run, { source, second_parent }) {
  return [source ? branchLink(run, source) : "the start", second_parent && [" and ", branchLink(run, second_parent)]];
}

/** The first columns of each table of branches. */
function branchOriginColumns(run) {
  return [
    ["branch", ({ branch }) => branchLink(run, branch)],
    ["from", (branch) => parentLinks(run, branch)],
  ];
}

const BRANCH_SCORE_COLUMNS = [
  ["#inherited", (branch) => formatScore(branch.inherited_score)],
  ["#its best", (branch) => formatScore(branch.score)],
];

/** How a branch fared in its round, if that is decided. */
function roundBadge(branch) {
  if (branch.has_led) return badge("led on", "led");
  if (branch.is_cut) return badge("cut");
  if (branch.is_dropped) return badge("dropped");
  return null;
}

function branchBadges(run, branch) {
  return [
    roundBadge(branch),
    " ",
    branch.set_aside && badge("set aside", "bad"),
    " ",
    hasFoundBest(run, branch) && badge("found the best", "good"),
  ];
}

function whyNoPrompts(run) {
  if (run.agent === "tuner") return "The tuner has no prompt.";
  if (run.agent === "model") return "There has been no turn.";
  return "An agent program does not report it for each turn.";
}

function promptChart(run) {
  if (run.prompts.length === 0) return card("Prompt size", null, h("p.quiet", whyNoPrompts(run)));
  const [, mostTokens] = extent(run.prompts.map(([, tokens]) => tokens));
  const xAxis = { ...MEASURES[0], name: "turn of the run", domain: [0, run.spent.turns] };
  const yAxis = { domain: [0, 1.1 * mostTokens], format: formatCompact, smallestStep: 1 };
  const { svg, plot, x, y } = chart("The tokens of each turn's prompt", halfChartWidth(), 240, xAxis, yAxis);
  for (const [turnOfRun, tokens, branch, turn] of run.prompts) {
    const tip = `${counted(tokens, "token")}, branch ${branch}, turn ${turn}`;
    plot.append(linkedPoint(turnUrl(run, branch, turn), tip, [x(turnOfRun), y(tokens)], { radius: 3 }));
  }
  return card(["Prompt size ", quiet("· tokens")], null, h("div.scroll", svg));
}

async function branchesView(run) {
  const branches = await read("run", run.run, "branches", pageIndex());
  const barMeasure = ["usd", "tokens", "turns"].find((measure) => run.spent[measure] > 0) ?? "turns";
  const [, mostSpent] = extent(branches.map(({ spent }) => spent[barMeasure]));
  const columns = [
    ...branchOriginColumns(run),
    branches.some(labelText) && ["labels", labelList],
    new Set(branches.map(({ model }) => model)).size > 1 && ["model", ({ model }) => model],
    ...BRANCH_SCORE_COLUMNS,
    ["", (branch) => branchBadges(run, branch)],
    ["#turns", ({ spent }) => formatInteger(spent.turns)],
    run.spent.tokens > 0 && ["#tokens", ({ spent }) => formatInteger(spent.tokens)],
    run.spent.usd > 0 && ["#cost", ({ spent }) => formatDollars(spent.usd)],
    [barMeasure === "usd" ? "dollars" : barMeasure, ({ spent }) => bar(spent[barMeasure] / mostSpent)],
  ];
  const questionsNote =
    run.spent_on_questions.tokens > 0 &&
    h("p.quiet", link(url("run", run.run, "questions"), "Questions"), ` took another ${questionsCost(run)}.`);
  return [
    h("div.columns", promptChart(run), faultTable(run)),
    card("What each branch spent", pager(run.branch_count), table(branches, columns), questionsNote),
  ];
}
