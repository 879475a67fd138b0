// A branch's turns, and one turn in full.

const outcomeOf = ({ outcome, faults }) => [
  faultBadges(faults),
  !outcome && badge("summary"),
  outcome?.flushes && badge("flushed"),
];
const scoreOf = (it) =>
  it.thrown_out ? `${score(it.thrown_out.score)} (thrown out)` : it.score == null ? "invalid" : score(it.score);
const scoresOf = (turn) => (turn.outcome?.submissions ?? []).map(scoreOf).join(", ");

async function branchView(run, name) {
  const branch = await read("run", run.run, "branch", name);
  const turns = branch.turns > 0 ? await read("run", run.run, "turns", name, pageNumber()) : [];
  const number = (at) => pageNumber() * PAGE_LENGTH + at + 1;
  const columns = [
    ["turn", (_, at) => link(turnUrl(run, name, number(at)), `turn ${number(at)}`)],
    ["#score", (turn) => h(turn.is_gain ? "strong.good" : "span", scoresOf(turn))],
    ["note", (turn) => [turn.outcome?.submissions.map((it) => it.note).join("; "), " ", outcomeOf(turn)]],
    [
      "files",
      (turn) =>
        turn.outcome &&
        turn.outcome.workspace !== turn.workspace_before &&
        link(diffUrl(run, turn.workspace_before, turn.outcome.workspace), "changed"),
    ],
    run.agent === "model" && ["#tokens in", (turn) => whole(turn.usage.input)],
    run.agent === "model" && ["#out", (turn) => whole(turn.usage.output)],
    run.agent === "model" && run.spent.usd > 0 && ["#cost", (turn) => dollars(turn.usd)],
  ];
  const origin = branch.source ? link(branchUrl(run, branch.source), `branch ${branch.source}`) : "the start";
  const second = branch.second_parent && [
    " It could also read a solution of ",
    link(branchUrl(run, branch.second_parent), `branch ${branch.second_parent}`),
    ".",
  ];
  const files = [
    branch.best_snapshot && [link(filesUrl(run, name), "Its best files"), " · "],
    link(filesUrl(run, `${name}:workspace`), "Its last files"),
  ];
  const unlisted = branch.child_count - branch.children.length;
  const about = [
    h(
      "p.quiet",
      "Forked from ",
      origin,
      ` with a score of ${score(branch.inherited_score)} to beat, after ${counted(branch.began[0], "turn")} of the run.`,
      second,
      ` Its own best is ${score(branch.score)}. `,
      files,
    ),
    labelText(branch) && h("p", labelList(branch)),
    branch.brief && h("div", quiet("Its brief"), preformatted(branch.brief)),
    branch.set_aside && h("p.notice", `It was set aside: ${branch.set_aside}`),
    branch.child_count > 0 &&
      h(
        "p.quiet",
        "A parent of ",
        branch.children.map((child, at) => [at > 0 && ", ", branchLink(run, child)]),
        unlisted > 0 && ` and ${whole(unlisted)} more`,
      ),
  ];
  return card(
    [`Branch ${name} `, fate(run, branch)],
    pager(branch.turns),
    about.filter(Boolean),
    table(turns, columns),
  );
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const indented = (text) => (text ? `${JSON.stringify(parsed(text) ?? text, null, 2)}\n` : "");

async function promptOf(blob, key) {
  const messages = JSON.parse(await readText(blob));
  const message = ([role, text], at) =>
    foldable(
      `${key} ${at}`,
      [role, quiet(` · ${bytes(text.size)}`)],
      async () => preformatted(await readText(text)),
      at === messages.length - 1,
    );
  return Promise.all(messages.map(message));
}

/** The reasoning and the actions, where the reply is plain JSON. */
async function replyOf(blob, key) {
  const text = await readText(blob);
  const reply = parsed(text);
  const actions = [reply?.action ?? []].flat().filter((action) => typeof action?.tool === "string");
  if (actions.length === 0) return preformatted(text);
  const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const action = ({ tool, path, ...fields }, at) => {
    const title = [`${at + 1}. `, h("strong", tool), " ", path && h("code", asText(path))];
    const given = Object.entries(fields).filter(([, value]) => value != null && value !== "");
    const body = () => given.map(([name, value]) => [given.length > 1 && quiet(name), preformatted(asText(value))]);
    return given.length > 0 ? foldable(`${key} ${at}`, title, body, tool !== "write") : h("p", title);
  };
  return [
    reply.reasoning && h("p", asText(reply.reasoning)),
    await Promise.all(actions.map(action)),
    await foldable(key, quiet("The reply as received"), () => preformatted(text)),
  ];
}

async function stateChange({ state_before, outcome }) {
  const texts = await Promise.all([state_before, outcome.state].map(readText));
  const [before, after] = texts.map(indented);
  const record = await foldable("record", quiet("The whole record"), () => listing(null, ".json", after));
  if (texts[0] === texts[1]) return [h("p.quiet", "It did not change."), record];
  // Parsing rounds long numbers, which may be all that differs.
  return [textDiff(null, ".json", ...(before === after ? texts : [before, after])), before && record];
}

async function turnView(run, name, numberText) {
  const [branch, number] = [await read("run", run.run, "branch", name), Number(numberText)];
  if (!(Number.isInteger(number) && number >= 1 && number <= branch.turns))
    throw new Error(`branch ${name} has ${counted(branch.turns, "turn")}`);
  const turn = (await read("run", run.run, "turns", name, Math.floor((number - 1) / PAGE_LENGTH)))[
    (number - 1) % PAGE_LENGTH
  ];
  const { outcome, usage } = turn;
  const key = `${name} ${number}`;
  const step = (by, rel, text) =>
    number + by >= 1 && number + by <= branch.turns && h("a", { href: turnUrl(run, name, number + by), rel }, text);
  const facts = [
    scoresOf(turn) && `scored ${scoresOf(turn)}`,
    usage.input > 0 &&
      `${whole(usage.input)} tokens in (${whole(usage.cache_read)} cached), ${whole(usage.output)} out`,
    turn.usd > 0 && dollars(turn.usd),
  ];
  const part = async (title, aside, make) => card(title, aside, await orProblem(make));
  const noPrompt = run.agent === "tuner" ? "The tuner has none." : "The program went on with its own conversation.";
  const hasRecord = outcome && run.context.startsWith("state");
  const [prompt, reply, output, record, files] = await Promise.all([
    part("Prompt, as sent", null, () =>
      turn.prompt ? promptOf(turn.prompt, `prompt ${key}`) : h("p.quiet", noPrompt),
    ),
    part(outcome ? "Reply and actions" : "Summary of earlier turns", null, () => replyOf(turn.reply, `reply ${key}`)),
    outcome && part("Output", null, async () => preformatted(await readText(outcome.observation))),
    hasRecord && part("Change to the state record", null, () => stateChange(turn)),
    outcome &&
      part("Change to the files", link(filesUrl(run, outcome.workspace), "files"), () =>
        snapshotDiff(turn.workspace_before, outcome.workspace),
      ),
  ]);
  const title = h("h2", link(branchUrl(run, name), `Branch ${name}`), `, turn ${number} of ${branch.turns}`);
  return [
    h(
      "div.row.apart",
      h("div.row", title, outcomeOf(turn), quiet(facts.filter(Boolean).join(" · "))),
      h("nav.row", step(-1, "prev", "← previous"), step(1, "next", "next →")),
    ),
    h("div.columns", h("div.stack", prompt, record), h("div.stack", reply, output)),
    files,
  ];
}
