// The questions that were asked outside any branch's turns, and their answers.

const questionUrl = (run, number) => url("run", run.run, "question", number);

function questionsCost(run) {
  const { tokens, usd } = run.spent_on_questions;
  return counted(tokens, "token") + (run.spent.usd > 0 ? ` and ${formatDollars(usd)}` : "");
}

function answerCell(run, question) {
  if (question.snapshot) return link(filesUrl(run, question.snapshot), "these files");
  return question.answer ?? quiet("none yet");
}

async function questionsView(run) {
  if (run.questions === 0) return h("p.quiet", "No question has been asked in this run.");
  const questions = await read("run", run.run, "questions", pageIndex());
  const isBilled = run.spent_on_questions.tokens > 0;
  const columns = [
    ["question", ({ question: number }) => link(questionUrl(run, number), `question ${number}`)],
    ["asked by", (question) => question.asker],
    ["#after turn", (question) => formatInteger(question.after_turns)],
    ["about", (question) => question.subject],
    ["answer", (question) => answerCell(run, question)],
    isBilled && ["#tokens", (question) => formatInteger(question.tokens)],
    isBilled && run.spent.usd > 0 && ["#cost", (question) => formatDollars(question.usd)],
  ];
  const title = [counted(run.questions, "question"), isBilled && quiet(` · ${questionsCost(run)}`)];
  return card(title, pager(run.questions), table(questions, columns));
}

/** A table of the branches that were started after an answer. */
async function startedBranches(run, names) {
  const branches = await Promise.all(names.slice(0, PAGE_LENGTH).map((name) => read("run", run.run, "branch", name)));
  const columns = [
    ...branchOriginColumns(run),
    branches.some(labelText) && ["labels", labelList],
    ...BRANCH_SCORE_COLUMNS,
  ];
  const unlisted = names.length - PAGE_LENGTH;
  return [table(branches, columns), unlisted > 0 && quiet(`and ${formatInteger(unlisted)} more`)];
}

function questionHeader(run, question, number) {
  const facts = [
    question.subject,
    `asked by the ${question.asker} after ${counted(question.after_turns, "turn")}`,
    question.tokens > 0 &&
      `${formatInteger(question.input_tokens)} tokens in, ${formatInteger(question.output_tokens)} out`,
    question.usd > 0 && formatDollars(question.usd),
  ];
  return h(
    "div.row.apart",
    h("div.row", h("h2", `Question ${number} of ${run.questions}`), quiet(facts.filter(Boolean).join(" · "))),
    neighbourLinks(number, run.questions, (other) => questionUrl(run, other)),
  );
}

async function questionView(run, numberText) {
  const number = Number(numberText);
  if (!Number.isInteger(number) || number < 1 || number > run.questions) {
    throw new Error(`this run has ${counted(run.questions, "question")}`);
  }
  const question = await read("run", run.run, "question", number);
  const { prompt, answer, snapshot, started, failed_calls, last_failure } = question;
  const promptCard =
    prompt && card("Prompt, as sent", null, await orNotice(() => promptMessages(prompt, `question ${number}`)));
  const answerBody = answer == null ? h("p.quiet", "There is none yet.") : preformatted(answer);
  return [
    questionHeader(run, question, number),
    failed_calls > 0 && h("p.notice", `${counted(failed_calls, "call")} failed. The last: ${last_failure}`),
    h("div.columns", promptCard, card("Answer", snapshot && link(filesUrl(run, snapshot), "files"), answerBody)),
    started.length > 0 &&
      card("The branches that were started next", null, await orNotice(() => startedBranches(run, started))),
  ];
}
