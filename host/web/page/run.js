// A run's frame, and its overview.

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

const agentName = (run) => (run.agent === "tuner" ? "the tuner (no language model)" : run.agent_name);
const startedAt = (run) => new Date(run.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** For a run that began with another's files. Its ancestors may be in other stores, so they are no links. */
function ancestry(run) {
  const line = run.ancestors.map((it) => `${it.run}:${it.from}`).join(" → ");
  return (
    line !== "" &&
    h("p.quiet", `It builds on ${line}. `, link(diffUrl(run, "first", bestName(run)), "Changes since the first start"))
  );
}

function runFrame(run, tab, body) {
  const tabs = TABS.filter(
    ([name]) => !(run.is_environment && name === "map") && !(run.questions === 0 && name === "questions"),
  );
  const tabLink = ([name, title]) =>
    h(
      "a",
      { href: name ? url("run", run.run, name) : url("run", run.run), "aria-current": name === tab && "page" },
      title,
    );
  const status = isReport && run.status === "running" ? "running when this was written" : run.status;
  const comparison = (it) =>
    h("p.quiet", `A run of the arm ${it.arm} in the comparison `, link(url("comparison", it.id), it.arms.join(" · ")));
  return [
    h(
      "div.row",
      h("h1", run.task),
      badge(status, run.status),
      quiet(
        [
          agentName(run),
          run.policy,
          `context ${run.context}${run.prompt_cap ? ` within ${run.prompt_cap} tokens` : ""}`,
          `seed ${run.seed}`,
          startedAt(run),
        ].join(" · "),
      ),
    ),
    run.comparisons.map(comparison),
    ancestry(run),
    [run.stopped && `It stopped: ${run.stopped}`, ...run.warnings].filter(Boolean).map(notice),
    h("nav.tabs", { "aria-label": "Views of the run" }, tabs.map(tabLink)),
    h("div.stack", body),
  ];
}

function answer(question, href, headline, ...details) {
  return h(
    href ? "a.card" : "div.card",
    { href, "data-key": question },
    quiet(question),
    h("strong", headline),
    details.filter(Boolean).map((line) => h("span", line)),
  );
}

function improvement(run) {
  const { start, best } = run;
  if (!best) return answer("Did it improve?", null, "Nothing valid", counted(run.submissions, "submission"));
  const gain = start.score == null ? null : merit(run, best.score) - merit(run, start.score);
  const part =
    gain > 0 && start.score !== 0
      ? ` (${((100 * gain) / Math.abs(start.score)).toLocaleString("en", { maximumSignificantDigits: 3 })}%)`
      : "";
  return answer(
    "Did it improve?",
    url("run", run.run, "gains"),
    score(best.score),
    gain === 0
      ? "No: that is the start"
      : [h("span.good", gainText(run, gain) + part), gain != null && ` from ${score(start.score)}`],
    run.has_held_out && quiet(`held-out ${score(best.held_out_score)}, from ${score(start.held_out_score)}`),
    run.references.map((it) => quiet(`${it.name}: ${score(it.score)} `)),
  );
}

function cost({ run, spent, budget }) {
  const of = (key, format) => (budget[key] ? ` of ${format(budget[key])}` : "");
  const parts = [
    spent.usd > 0 && dollars(spent.usd) + of("usd", dollars),
    spent.tokens > 0 && `${spent.tokens_estimated ? "about " : ""}${brief(spent.tokens)}${of("tokens", brief)} tokens`,
    `${whole(spent.turns)}${of("turns", whole)} turns`,
    duration(spent.seconds) + of("seconds", duration),
  ].filter(Boolean);
  const unconfirmed =
    spent.unconfirmed_tokens > 0 &&
    quiet(`and up to ${brief(spent.unconfirmed_tokens)} tokens in calls without a reply`);
  const share = (part, all) => `${Math.round((100 * part) / all)}%`;
  const shares =
    spent.input_tokens > 0 &&
    spent.turns > 0 &&
    quiet(
      `${share(spent.wasted_turns, spent.turns)} of turns wasted · ${share(spent.cache_read_tokens, spent.input_tokens)} of input cached `,
    );
  return answer(
    "What did it cost?",
    url("run", run, "branches"),
    parts[0],
    parts.slice(1).join(" · "),
    shares,
    unconfirmed,
  );
}

/** Each slow answer as it was last given, so that a live page does not flicker. */
const lastAnswers = new Map();

/** Stands in for an answer that takes a while. It is sought again only when `version` changes. */
function slowAnswer(question, run, version, make) {
  const key = `${run.run} ${question}`;
  const known = lastAnswers.get(key) ?? { element: answer(question, null, "…") };
  if (known.version !== version && !known.isBusy) {
    Object.assign(known, { version, isBusy: true });
    const onFailure = (error) => {
      if (error instanceof ServerGone) known.version = undefined;
      return [null, "Unknown", quiet(error.message)];
    };
    make()
      .catch(onFailure)
      .then((parts) => {
        Object.assign(known, { element: answer(question, ...parts), isBusy: false });
        if (known.version !== undefined) draw();
      });
  }
  lastAnswers.set(key, known);
  return known.element.cloneNode(true);
}

async function changeAnswer(run) {
  const changes = await changesBetween([run.start.snapshot, run.best.snapshot]);
  const names =
    changes
      .slice(0, 3)
      .map(({ path }) => path)
      .join(", ") + (changes.length > 3 ? ", …" : "");
  const count =
    changes.length > MAX_CHANGED_FILES ? `Over ${MAX_CHANGED_FILES} files` : counted(changes.length, "file");
  return [diffUrl(run, "start", "best"), count, names, quiet(`in ${counted(run.gains, "step")}`)];
}

async function basinAnswer(run) {
  const map = await read("map", run.run);
  const headline = map.only_constants_differ ? "One program" : map.basins === 1 ? "One basin" : `${map.basins} basins`;
  const detail = map.only_constants_differ
    ? "Only its constants differ"
    : counted(jumpsOf(map).length, "jump") + " between basins";
  return [url("run", run.run, "map"), headline, detail, quiet(map.model ? "model-labelled" : "by token distance")];
}

/** Only a run with a cluster has any. */
function places(run) {
  const rows = Object.entries(run.executions).sort(([, a], [, b]) => b - a);
  const total = rows.reduce((sum, [, count]) => sum + count, 0);
  const columns = [
    ["machine", ([name]) => name],
    ["#executions", ([, count]) => whole(count)],
    ["part of all", ([, count]) => bar(count / total)],
  ];
  const more = rows.length > PAGE_LENGTH && quiet(`the busiest ${PAGE_LENGTH} of ${whole(rows.length)}`);
  return rows.length > 0 && card("Where executions ran", more, table(rows.slice(0, PAGE_LENGTH), columns));
}

function overview(run) {
  const found = run.last_gain;
  // A map is slow to make, so a live run gets a new one only as it grows by a quarter.
  const mapVersion =
    run.status === "running" ? Math.floor(Math.log(run.submissions + 1) / Math.log(1.25)) : `${run.submissions} in all`;
  const metrics = Object.entries(run.best?.metrics ?? {}).map(([name, value]) => answer(name, null, score(value)));
  const answers = [
    improvement(run),
    found &&
      answer(
        "Which branch found it?",
        turnUrl(run, found.branch, found.turn),
        `Branch ${found.branch}`,
        `its turn ${found.turn}, ${percent(found.at[0] / run.spent.turns)} into the run`,
      ),
    found && !run.is_environment && slowAnswer("What did it change?", run, run.best.snapshot, () => changeAnswer(run)),
    cost(run),
    run.is_environment ? metrics : slowAnswer("Is it stuck in one basin?", run, mapVersion, () => basinAnswer(run)),
  ];
  return [
    h("div.answers", answers),
    faultLine(run),
    scoreChart(run),
    metricCharts(run),
    thrownOut(run),
    tree(run),
    descentTable(run),
    !run.is_environment && largestGains(run),
    places(run),
    run.hints.length > 0 &&
      card(
        "Hints",
        null,
        run.hints.map((hint) => h("p", hint)),
      ),
  ];
}
