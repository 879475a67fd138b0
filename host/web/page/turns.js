// The view of a branch with its turns, and the view of one turn in full.

/** A turn without an outcome is a summary of earlier turns. */
function turnBadges({ outcome, faults }) {
  return [faultBadges(faults), !outcome && badge("summary"), outcome?.flushes && badge("flushed")];
}

function submissionScoreText({ score, thrown_out }) {
  if (thrown_out) return `${formatScore(thrown_out.score)} (thrown out)`;
  return score == null ? "invalid" : formatScore(score);
}

const turnScoresText = (turn) => (turn.outcome?.submissions ?? []).map(submissionScoreText).join(", ");

/** Where a branch came from, and links to its files. */
function branchOrigin(run, name, branch) {
  const parentLink = (parent) => link(branchUrl(run, parent), `branch ${parent}`);
  const inherited = formatScore(branch.inherited_score);
  return h(
    "p.quiet",
    "Forked from ",
    branch.source ? parentLink(branch.source) : "the start",
    ` with a score of ${inherited} to beat, after ${counted(branch.began[0], "turn")} of the run.`,
    branch.second_parent && [" It could also read a solution of ", parentLink(branch.second_parent), "."],
    ` Its own best is ${formatScore(branch.score)}. `,
    branch.best_snapshot && [link(filesUrl(run, name), "Its best files"), " · "],
    link(filesUrl(run, `${name}:workspace`), "Its last files"),
  );
}

function branchChildren(run, { children, child_count }) {
  const links = children.map((child, index) => [index > 0 && ", ", branchLink(run, child)]);
  const unlisted = child_count - children.length;
  return h("p.quiet", "A parent of ", links, unlisted > 0 && ` and ${formatInteger(unlisted)} more`);
}

/** The current page of a branch's turns. */
function turnTable(run, branchName, turns) {
  const numberCell = (_, index) => {
    const number = pageIndex() * PAGE_LENGTH + index + 1;
    return link(turnUrl(run, branchName, number), `turn ${number}`);
  };
  const filesCell = ({ outcome, workspace_before }) => {
    if (!outcome || outcome.workspace === workspace_before) return null;
    return link(diffUrl(run, workspace_before, outcome.workspace), "changed");
  };
  const columns = [
    ["turn", numberCell],
    ["#score", (turn) => h(turn.is_gain ? "strong.good" : "span", turnScoresText(turn))],
    ["note", (turn) => [turn.outcome?.submissions.map(({ note }) => note).join("; "), " ", turnBadges(turn)]],
    ["files", filesCell],
    run.agent === "model" && ["#tokens in", (turn) => formatInteger(turn.usage.input)],
    run.agent === "model" && ["#out", (turn) => formatInteger(turn.usage.output)],
    run.agent === "model" && run.spent.usd > 0 && ["#cost", (turn) => formatDollars(turn.usd)],
  ];
  return table(turns, columns);
}

async function branchView(run, name) {
  const branch = await read("run", run.run, "branch", name);
  const turns = branch.turns > 0 ? await read("run", run.run, "turns", name, pageIndex()) : [];
  const about = [
    branchOrigin(run, name, branch),
    labelText(branch) && h("p", labelList(branch)),
    branch.brief && h("div", quiet("Its brief"), preformatted(branch.brief)),
    branch.set_aside && h("p.notice", `It was set aside: ${branch.set_aside}`),
    branch.child_count > 0 && branchChildren(run, branch),
  ];
  const title = [`Branch ${name} `, branchBadges(run, branch)];
  return card(title, pager(branch.turns), about.filter(Boolean), turnTable(run, name, turns));
}

function tryParseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const indentedJson = (text) => (text ? `${JSON.stringify(tryParseJson(text) ?? text, null, 2)}\n` : "");
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** A foldable for each message of a prompt. Only the last is open at first. */
async function promptMessages(blob, key) {
  const messages = JSON.parse(await readText(blob));
  const foldables = messages.map(([role, textBlob], index) => {
    const summary = [role, quiet(` · ${formatBytes(textBlob.size)}`)];
    const makeBody = async () => preformatted(await readText(textBlob));
    return foldable(`${key} ${index}`, summary, makeBody, index === messages.length - 1);
  });
  return Promise.all(foldables);
}

function actionDetails({ tool, path, ...otherFields }, index, key) {
  const title = [`${index + 1}. `, h("strong", tool), " ", path && h("code", asText(path))];
  const fields = Object.entries(otherFields).filter(([, value]) => value != null && value !== "");
  if (fields.length === 0) return h("p", title);
  const makeBody = () => fields.map(([name, value]) => [fields.length > 1 && quiet(name), preformatted(asText(value))]);
  return foldable(`${key} ${index}`, title, makeBody, tool !== "write");
}

/** A reply's reasoning and actions if the reply is plain JSON, and otherwise its text. */
async function replyDetails(blob, key) {
  const text = await readText(blob);
  const reply = tryParseJson(text);
  const actions = [reply?.action ?? []].flat().filter((action) => typeof action?.tool === "string");
  if (actions.length === 0) return preformatted(text);
  return [
    reply.reasoning && h("p", asText(reply.reasoning)),
    await Promise.all(actions.map((action, index) => actionDetails(action, index, key))),
    await foldable(key, quiet("The reply as received"), () => preformatted(text)),
  ];
}

/** What a turn changed in the state record. */
async function stateChange({ state_before, outcome }) {
  const [rawBefore, rawAfter] = await Promise.all([readText(state_before), readText(outcome.state)]);
  const before = indentedJson(rawBefore);
  const after = indentedJson(rawAfter);
  const record = await foldable("record", quiet("The whole record"), () => listing(null, ".json", after));
  if (rawBefore === rawAfter) return [h("p.quiet", "It did not change."), record];
  // Parsing rounds long numbers, which may be all that differs.
  const diff = before === after ? textDiff(null, ".json", rawBefore, rawAfter) : textDiff(null, ".json", before, after);
  return [diff, before && record];
}

function turnHeader(run, branchName, turn, number, turnCount) {
  const { input, cache_read, output } = turn.usage;
  const scores = turnScoresText(turn);
  const facts = [
    scores && `scored ${scores}`,
    input > 0 &&
      `${formatInteger(input)} tokens in (${formatInteger(cache_read)} cached), ${formatInteger(output)} out`,
    turn.usd > 0 && formatDollars(turn.usd),
  ];
  const title = h("h2", link(branchUrl(run, branchName), `Branch ${branchName}`), `, turn ${number} of ${turnCount}`);
  return h(
    "div.row.apart",
    h("div.row", title, turnBadges(turn), quiet(facts.filter(Boolean).join(" · "))),
    neighbourLinks(number, turnCount, (other) => turnUrl(run, branchName, other)),
  );
}

async function turnView(run, branchName, numberText) {
  const branch = await read("run", run.run, "branch", branchName);
  const number = Number(numberText);
  if (!Number.isInteger(number) || number < 1 || number > branch.turns) {
    throw new Error(`branch ${branchName} has ${counted(branch.turns, "turn")}`);
  }
  const page = await read("run", run.run, "turns", branchName, Math.floor((number - 1) / PAGE_LENGTH));
  const turn = page[(number - 1) % PAGE_LENGTH];
  const { outcome } = turn;
  const key = `${branchName} ${number}`;
  const section = async (title, aside, makeBody) => card(title, aside, await orNotice(makeBody));
  const whyNoPrompt = run.agent === "tuner" ? "The tuner has none." : "The program went on with its own conversation.";
  const hasRecord = outcome && run.context.startsWith("state");
  const [prompt, reply, output, record, files] = await Promise.all([
    section("Prompt, as sent", null, () =>
      turn.prompt ? promptMessages(turn.prompt, `prompt ${key}`) : h("p.quiet", whyNoPrompt),
    ),
    section(outcome ? "Reply and actions" : "Summary of earlier turns", null, () =>
      replyDetails(turn.reply, `reply ${key}`),
    ),
    outcome && section("Output", null, async () => preformatted(await readText(outcome.observation))),
    hasRecord && section("Change to the state record", null, () => stateChange(turn)),
    outcome &&
      section("Change to the files", link(filesUrl(run, outcome.workspace), "files"), () =>
        snapshotDiff(turn.workspace_before, outcome.workspace),
      ),
  ]);
  return [
    turnHeader(run, branchName, turn, number, branch.turns),
    h("div.columns", h("div.stack", prompt, record), h("div.stack", reply, output)),
    files,
  ];
}
