// The heading and the tabs around each view of a run, and the run's overview.

/** Each is a view's name in the URL, and the tab's title. */
const TABS = [
  ["", "Overview"],
  ["gains", "How the best came about"],
  ["submissions", "Submissions"],
  ["branches", "Branches and cost"],
  ["questions", "Questions"],
  ["files", "Files"],
  ["diff", "Diff"],
  ["map", "Basin map"],
];

const startedAt = (run) => new Date(run.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

function runHeading(run) {
  const status = isReport && run.status === "running" ? "running when this was written" : run.status;
  const agent = run.agent === "tuner" ? "the tuner (no language model)" : run.agent_name;
  const cap = run.prompt_cap ? ` within ${run.prompt_cap} tokens` : "";
  const facts = [agent, run.policy, `context ${run.context}${cap}`, `seed ${run.seed}`, startedAt(run)];
  return h("div.row", h("h1", run.task), badge(status, run.status), quiet(facts.join(" · ")));
}

function comparisonNote({ id, arm, arms }) {
  return h("p.quiet", `A run of the arm ${arm} in the comparison `, link(url("comparison", id), arms.join(" · ")));
}

/** Names the runs whose files this run began with. They may be in other stores, so their names are not links. */
function ancestorsNote(run) {
  if (run.ancestors.length === 0) return null;
  const names = run.ancestors.map((ancestor) => `${ancestor.run}:${ancestor.from}`).join(" → ");
  return h(
    "p.quiet",
    `It builds on ${names}. `,
    link(diffUrl(run, "first", bestName(run)), "Changes since the first start"),
  );
}

function hasTab(run, name) {
  if (name === "map") return !run.is_environment;
  if (name === "questions") return run.questions !== 0;
  return true;
}

function runFrame(run, currentTab, body) {
  const tabs = TABS.filter(([name]) => hasTab(run, name)).map(([name, title]) => {
    const href = name ? url("run", run.run, name) : url("run", run.run);
    return h("a", { href, "aria-current": name === currentTab && "page" }, title);
  });
  return [
    runHeading(run),
    run.comparisons.map(comparisonNote),
    ancestorsNote(run),
    [run.stopped && `It stopped: ${run.stopped}`, ...run.warnings].filter(Boolean).map(notice),
    h("nav.tabs", { "aria-label": "Views of the run" }, tabs),
    h("div.stack", body),
  ];
}

/** One of the small cards at the top of the overview, each of which answers a question about the run. */
function answerCard(question, href, headline, ...details) {
  const lines = details.filter(Boolean).map((line) => h("span", line));
  return h(href ? "a.card" : "div.card", { href, "data-key": question }, quiet(question), h("strong", headline), lines);
}

/** How much better the best is than the start. */
function improvementLine(run) {
  const { start, best } = run;
  if (start.score == null) return h("span.good", gainText(run, null));
  const gain = merit(run, best.score) - merit(run, start.score);
  if (gain === 0) return "No: that is the start";
  let text = gainText(run, gain);
  if (gain > 0 && start.score !== 0) {
    const percentage = (100 * gain) / Math.abs(start.score);
    text += ` (${percentage.toLocaleString("en", { maximumSignificantDigits: 3 })}%)`;
  }
  return [h("span.good", text), ` from ${formatScore(start.score)}`];
}

function improvementAnswer(run) {
  const { start, best } = run;
  if (!best) return answerCard("Did it improve?", null, "Nothing valid", counted(run.submissions, "submission"));
  return answerCard(
    "Did it improve?",
    url("run", run.run, "gains"),
    formatScore(best.score),
    improvementLine(run),
    run.has_held_out &&
      quiet(`held-out ${formatScore(best.held_out_score)}, from ${formatScore(start.held_out_score)}`),
    run.references.map(({ name, score }) => quiet(`${name}: ${formatScore(score)} `)),
  );
}

function finderAnswer(run) {
  const { branch, turn, at } = run.last_gain;
  const when = `its turn ${turn}, ${formatPercent(at[0] / run.spent.turns)} into the run`;
  return answerCard("Which branch found it?", turnUrl(run, branch, turn), `Branch ${branch}`, when);
}

function efficiencyLine(spent) {
  const percentOf = (part, all) => `${Math.round((100 * part) / all)}%`;
  const wasted = percentOf(spent.wasted_turns, spent.turns);
  const cached = percentOf(spent.cache_read_tokens, spent.input_tokens);
  return quiet(`${wasted} of turns wasted · ${cached} of input cached `);
}

function costAnswer(run) {
  const { spent, budget } = run;
  const ofBudget = (key, format) => format(spent[key]) + (budget[key] ? ` of ${format(budget[key])}` : "");
  const [headline, ...otherMeasures] = [
    spent.usd > 0 && ofBudget("usd", formatDollars),
    spent.tokens > 0 && `${spent.tokens_estimated ? "about " : ""}${ofBudget("tokens", formatCompact)} tokens`,
    `${ofBudget("turns", formatInteger)} turns`,
    ofBudget("seconds", formatDuration),
  ].filter(Boolean);
  return answerCard(
    "What did it cost?",
    url("run", run.run, "branches"),
    headline,
    otherMeasures.join(" · "),
    spent.input_tokens > 0 && spent.turns > 0 && efficiencyLine(spent),
    spent.unconfirmed_tokens > 0 &&
      quiet(`and up to ${formatCompact(spent.unconfirmed_tokens)} tokens in calls without a reply`),
  );
}

/** The latest card of each slow answer, so that a live page does not flicker. */
const slowAnswers = new Map();

/**
 * The card for an answer that takes a while. Returns the latest card at once, or a placeholder, and has the page drawn
 * again when `make` is done. `make` gives the last arguments of `answerCard`, and is called when `version` changes.
 */
function slowAnswer(question, run, version, make) {
  const key = `${run.run} ${question}`;
  const latest = slowAnswers.get(key) ?? { element: answerCard(question, null, "…") };
  if (latest.version !== version && !latest.isBusy) {
    latest.version = version;
    latest.isBusy = true;
    const onFailure = (error) => {
      // Without a version, the answer is sought again at the next drawing.
      if (error instanceof ServerGone) latest.version = undefined;
      return [null, "Unknown", quiet(error.message)];
    };
    make()
      .catch(onFailure)
      .then((parts) => {
        latest.element = answerCard(question, ...parts);
        latest.isBusy = false;
        if (latest.version !== undefined) draw();
      });
  }
  slowAnswers.set(key, latest);
  return latest.element.cloneNode(true);
}

function changeAnswer(run) {
  return slowAnswer("What did it change?", run, run.best.snapshot, async () => {
    const changes = await changesBetween([run.start.snapshot, run.best.snapshot]);
    const paths = changes.slice(0, 3).map(({ path }) => path);
    if (changes.length > 3) paths.push("…");
    const count =
      changes.length > MAX_CHANGED_FILES ? `Over ${MAX_CHANGED_FILES} files` : counted(changes.length, "file");
    return [diffUrl(run, "start", "best"), count, paths.join(", "), quiet(`in ${counted(run.gains, "step")}`)];
  });
}

function basinAnswer(run) {
  // A map is slow to make, so a live run gets a new map only each time its submissions have grown by a quarter.
  const version =
    run.status === "running" ? Math.floor(Math.log(run.submissions + 1) / Math.log(1.25)) : `${run.submissions} in all`;
  return slowAnswer("Is it stuck in one basin?", run, version, async () => {
    const map = await read("map", run.run);
    const href = url("run", run.run, "map");
    const method = quiet(map.model ? "model-labelled" : "by token distance");
    if (map.only_constants_differ) return [href, "One program", "Only its constants differ", method];
    const headline = map.basins === 1 ? "One basin" : `${map.basins} basins`;
    return [href, headline, `${counted(jumpsOf(map).length, "jump")} between basins`, method];
  });
}

function metricAnswers(run) {
  return Object.entries(run.best?.metrics ?? {}).map(([name, value]) => answerCard(name, null, formatScore(value)));
}

/** How many executions each machine ran. Only a run on a cluster has this table. */
function machineTable(run) {
  const rows = Object.entries(run.executions).sort(([, a], [, b]) => b - a);
  if (rows.length === 0) return null;
  const total = rows.reduce((sum, [, count]) => sum + count, 0);
  const columns = [
    ["machine", ([name]) => name],
    ["#executions", ([, count]) => formatInteger(count)],
    ["part of all", ([, count]) => bar(count / total)],
  ];
  const aside = rows.length > PAGE_LENGTH && quiet(`the busiest ${PAGE_LENGTH} of ${formatInteger(rows.length)}`);
  return card("Where executions ran", aside, table(rows.slice(0, PAGE_LENGTH), columns));
}

function overview(run) {
  const answers = [
    improvementAnswer(run),
    run.last_gain && finderAnswer(run),
    run.last_gain && !run.is_environment && changeAnswer(run),
    costAnswer(run),
    run.is_environment ? metricAnswers(run) : basinAnswer(run),
  ];
  const hints = run.hints.map((hint) => h("p", hint));
  return [
    h("div.answers", answers),
    faultSummary(run),
    scoreChart(run),
    metricCharts(run),
    thrownOutTable(run),
    branchTree(run),
    descentTable(run),
    !run.is_environment && largestGains(run),
    machineTable(run),
    hints.length > 0 && card("Hints", null, hints),
  ];
}
