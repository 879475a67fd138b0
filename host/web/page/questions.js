// What was asked outside any branch's turns, and what came back.

const questionUrl = (run, number) => url("run", run.run, "question", number);

function questionsCost(run) {
  const { tokens, usd } = run.spent_on_questions;
  return counted(tokens, "token") + (run.spent.usd > 0 ? ` and ${dollars(usd)}` : "");
}

async function questionsView(run) {
  if (run.questions === 0) return h("p.quiet", "No question has been asked in this run.");
  const questions = await read("run", run.run, "questions", pageNumber());
  const isBilled = run.spent_on_questions.tokens > 0;
  const columns = [
    ["question", (it) => link(questionUrl(run, it.question), `question ${it.question}`)],
    ["asked by", (it) => it.asker],
    ["#after turn", (it) => whole(it.after_turns)],
    ["about", (it) => it.subject],
    [
      "answer",
      (it) => (it.snapshot ? link(filesUrl(run, it.snapshot), "these files") : (it.answer ?? quiet("none yet"))),
    ],
    isBilled && ["#tokens", (it) => whole(it.tokens)],
    isBilled && run.spent.usd > 0 && ["#cost", (it) => dollars(it.usd)],
  ];
  return card(
    [counted(run.questions, "question"), isBilled && quiet(` · ${questionsCost(run)}`)],
    pager(run.questions),
    table(questions, columns),
  );
}

/** What became of the branches that were started on an answer. */
async function startedBranches(run, names) {
  const branches = await Promise.all(names.slice(0, PAGE_LENGTH).map((name) => read("run", run.run, "branch", name)));
  const columns = [
    ["branch", (it) => branchLink(run, it.branch)],
    ["from", (it) => originOf(run, it)],
    branches.some(labelText) && ["labels", labelList],
    ["#inherited", (it) => score(it.inherited_score)],
    ["#its best", (it) => score(it.score)],
  ];
  return [
    table(branches, columns),
    names.length > PAGE_LENGTH && quiet(`and ${whole(names.length - PAGE_LENGTH)} more`),
  ];
}

async function questionView(run, numberText) {
  const number = Number(numberText);
  if (!(Number.isInteger(number) && number >= 1 && number <= run.questions))
    throw new Error(`this run has ${counted(run.questions, "question")}`);
  const it = await read("run", run.run, "question", number);
  const step = (by, rel, text) =>
    number + by >= 1 && number + by <= run.questions && h("a", { href: questionUrl(run, number + by), rel }, text);
  const facts = [
    it.subject,
    `asked by the ${it.asker} after ${counted(it.after_turns, "turn")}`,
    it.tokens > 0 && `${whole(it.input_tokens)} tokens in, ${whole(it.output_tokens)} out`,
    it.usd > 0 && dollars(it.usd),
  ];
  const prompt =
    it.prompt && card("Prompt, as sent", null, await orProblem(() => promptOf(it.prompt, `question ${number}`)));
  const reply = card(
    "Answer",
    it.snapshot && link(filesUrl(run, it.snapshot), "files"),
    it.answer == null ? h("p.quiet", "There is none yet.") : preformatted(it.answer),
  );
  return [
    h(
      "div.row.apart",
      h("div.row", h("h2", `Question ${number} of ${run.questions}`), quiet(facts.filter(Boolean).join(" · "))),
      h("nav.row", step(-1, "prev", "← previous"), step(1, "next", "next →")),
    ),
    it.failed_calls > 0 && h("p.notice", `${counted(it.failed_calls, "call")} failed. The last: ${it.last_failure}`),
    h("div.columns", prompt, reply),
    it.started.length > 0 &&
      card("The branches that were started next", null, await orProblem(() => startedBranches(run, it.started))),
  ];
}
