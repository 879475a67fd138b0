/* global editScript, gainText -- functions of the page, which tests call inside `evaluate` */

const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { open, sees, visit } = require("./browser.js");
const { Fixture, HTML } = require("./fixture.js");

const fixture = new Fixture();
let server, run, comparison;

before(async () => {
  await fixture.start();
  run = JSON.parse(await fixture.cli(`run task --policy forks.toml --budget 32turns --json ${fixture.flags}`));
  comparison = JSON.parse(
    await fixture.cli(
      `compare task --policy single --policy best-of-4 --budget 12turns --seeds 2 --json ${fixture.flags}`,
    ),
  );
  await fixture.cli(`report ${run.run} ${comparison.runs.map((it) => it.run).join(" ")} --out report.html`);
  server = (await fixture.view()).address;
});

after(() => fixture.stop());

async function tour(page) {
  const link = (name) => page.locator("main").getByRole("link", { name });
  await visit(page, "runs", null, "5 runs", "Comparisons");
  await visit(page, "comparison", link("single · best-of-4"), "within noise", "95% interval");
  await page.goBack();
  await visit(page, "map-of-runs", link("(5 runs)"), "held-out judgements", run.run);
  await page.goBack();
  await visit(
    page,
    "overview",
    link(run.run),
    `held-out ${run.best.held_out_score}`,
    /\d basins/,
    "3 files",
    HTML,
    "round 2",
  );
  assert.equal(await page.locator(".answers strong").first().innerText(), String(run.best.score));
  assert.deepEqual([await page.locator("a.node.led").count(), await page.locator(".chart .dropped").count()], [2, 4]);
  await visit(
    page,
    "turn",
    link("Which branch found it?"),
    "# State record",
    `scored ${run.best.score}`,
    '"plan"',
    "cat */page.html",
  );
  await visit(page, "gains", link("How the best came about"), "What it changed", HTML);
  assert.equal(
    await page.locator(".line.added").first().locator("span").first().innerText(),
    String(run.best.score / 10),
  );
  await visit(page, "branches", link("Branches and cost"), "found the best", "Prompt size", "not understood");
  assert.equal(
    await page.locator("tr", { hasText: "not understood" }).locator(".number").innerText(),
    String(run.rejected.syntax),
  );
  await visit(page, "branch", link(new RegExp(`^${run.rounds[1].leader}$`)), "Forked from", "turn 4");
  await visit(page, "files", link(/^Files$/), "solve.py");
  await visit(page, "file", link('<b id="injected">/'), "page.html", HTML);
  await visit(page, "diff", link(/^Diff$/), "solve.py (new)", HTML);
  await page.getByLabel("From").fill("1.1");
  await page.getByLabel("to", { exact: true }).fill(run.start.snapshot.slice(0, 8));
  await visit(page, "diff-of-two", page.getByRole("button", { name: "Show" }), "solve.py (removed)");
  await visit(page, "map", link("Basin map"), "Basin 2", "The longest jumps", "with no model");
}

test("every view of the dashboard", async (context) => tour(await open(context, server)));

test("every view of a report, in the dark and with no server", async (context) => {
  const page = await open(context, `file://${fixture.folder}/report.html`, { colorScheme: "dark", offline: true });
  await tour(page);
  const brightness = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
  assert.ok((await brightness()) < 50);
  await page.getByRole("button", { name: "Light or dark" }).click();
  assert.ok((await brightness()) > 200);
});

test("the keyboard reaches a turn and steps through the others", async (context) => {
  const page = await open(context, `${server}#/run/${run.run}/branch/1.1`);
  await sees(page, "turn 1");
  for (let presses = 0; (await page.evaluate(() => document.activeElement.textContent)) !== "turn 1"; presses++) {
    assert.ok(presses < 30);
    await page.keyboard.press("Tab");
  }
  for (const [key, number] of [
    ["Enter", 1],
    ["ArrowRight", 2],
    ["ArrowRight", 3],
    ["ArrowLeft", 2],
  ]) {
    await page.keyboard.press(key);
    await sees(page, `, turn ${number} of`);
  }
});

test("a wrong address says what is wrong", async (context) => {
  const page = await open(context, `${server}#/run/${run.run}/turn/1.1/99`);
  await sees(page, /Branch 1.1 has \d+ turns/);
  await page.goto(`${server}#/run/zz`);
  await sees(page, "There is no run zz");
});

test("a diff gives both texts back, and has no more changes than it needs", async (context) => {
  const page = await open(context, server);
  const wrong = await page.evaluate(() => {
    const texts = Array.from({ length: 121 }, (_, number) => [...number.toString(3)].slice(1));
    const common = (a, b) =>
      a.length && b.length
        ? Math.max(a[0] === b[0] ? 1 + common(a.slice(1), b.slice(1)) : 0, common(a.slice(1), b), common(a, b.slice(1)))
        : 0;
    const isRight = (a, b, script = editScript(a, b)) =>
      script.length === a.length + b.length - common(a, b) &&
      [
        ["before", a],
        ["after", b],
      ].every(
        ([side, lines]) =>
          String(script.filter((it) => it[side]).map((it) => [it[side], it.text])) ===
          String(lines.map((text, at) => [at + 1, text])),
      );
    return texts.flatMap((a) => texts.filter((b) => !isRight(a, b)).map((b) => [a, b]));
  });
  assert.deepEqual(wrong, []);
});

/** Runs a policy in a store of its own, and gives the run's address on the server and in a report. */
async function runOfPolicy(policy, turns) {
  const store = `--store ${policy}-store`;
  const result = JSON.parse(
    await fixture.cli(`run task --policy ${policy}.toml --budget ${turns}turns --json ${store} ${fixture.flags}`),
  );
  const branches = new Map(result.rounds.flatMap((round) => round.branches).map((it) => [it.branch, it]));
  return {
    result,
    branches,
    addresses: (await fixture.addresses(`${policy}-store`, result.run)).map((base) => `${base}#/run/${result.run}`),
  };
}

const edgesOf = (page, kind) =>
  page.locator(`${kind}[data-to]`).evaluateAll((edges) => edges.map(({ dataset }) => [dataset.from, dataset.to]));

test("each branch is drawn from its own parents, and generations are no forks", async (context) => {
  const { branches, addresses } = await runOfPolicy("islands", 50);
  for (const address of addresses) {
    const page = await open(context, address);
    await visit(page, "islands", null, "second parent", "island");
    const [first, second] = [await edgesOf(page, ".edge:not(.second, .indirect)"), await edgesOf(page, ".edge.second")];
    assert.ok(new Set(first.map(([from]) => from)).size > 8 && second.length > 0);
    for (const [from, to] of second) assert.equal(from, branches.get(to).parents.at(-1));
    // A crossover of the start has its second parent alone among its `parents`.
    for (const [from, to] of first.filter(([name]) => name !== "start"))
      assert.equal(from, branches.get(to).parents[0]);
    assert.equal(await page.locator(".chart .fork").count(), 0);
    const [other, child] = second[0];
    await page.goto(`${address}/branch/${child}`);
    await visit(page, "crossover", null, `also read a solution of branch ${other}`, "Its brief", "is at /other");
    await visit(
      page,
      "parent",
      page.getByRole("link", { name: `branch ${other}`, exact: true }),
      new RegExp(`A parent of .*${child}`),
    );
  }
});

test("a long line of descent is drawn unbroken from the start to the best, within the page", async (context) => {
  const { branches, addresses } = await runOfPolicy("chain", 110);
  for (const address of addresses) {
    const page = await open(context, address);
    await visit(page, "chain", null, "64 of 110 are drawn", "through branches that are not drawn");
    const line = await edgesOf(page, ".edge.descent");
    assert.deepEqual(
      line.map(([from]) => from),
      ["start", ...line.slice(0, -1).map(([, to]) => to)],
    );
    await sees(page, `Branch ${line.at(-1)[1]}`);
    assert.ok(
      await page
        .getByRole("group", { name: "The tree of branches" })
        .evaluate((svg) => svg.parentNode.scrollWidth <= svg.parentNode.clientWidth),
    );
    await page.goto(`${address}/branches?page=2`);
    await visit(page, "chain-branches", null, "page 2 of 2", "110.1");
    const drawn = line.map(([, to]) => to);
    const undrawn = [...branches.values()].find((it) => it.score != null && !drawn.includes(it.branch));
    await page.goto(`${address}/files`);
    await page.getByLabel("Snapshot").fill(undrawn.branch);
    await page.getByRole("button", { name: "Show" }).click();
    await page.waitForURL(`**/files/${undrawn.branch}`);
    await page
      .locator(".line > span")
      .getByText(String(undrawn.score / 10), { exact: true })
      .waitFor();
  }
});

test("the advisor's questions can be read, with what they cost and led to", async (context) => {
  const { result, branches, addresses } = await runOfPolicy("lanes", 12);
  const asked = result.spent.tokens - [...branches.values()].reduce((sum, it) => sum + it.spent.tokens, 0);
  for (const address of addresses) {
    const page = await open(context, address);
    const link = (name) => page.locator("main").getByRole("link", { name });
    await visit(page, "lanes", null, "lane 1 · direction Anneal");
    await visit(page, "questions", link(/^Questions$/), "3 questions", `${asked.toLocaleString("en")} tokens`, HTML);
    await visit(page, "question", link("question 2"), "Now in lane 1: Anneal", "Lane 3: Use a table", "100 out");
    await visit(page, "directed", link(/^2\.2$/), "Work in this direction", HTML);
  }
});

test("a step that lost is shown as a loss, whatever the goal", async (context) => {
  const page = await open(context, server);
  const texts = await page.evaluate(() =>
    ["maximize", "minimize"].map((goal) => [2, -2, 0].map((gain) => gainText({ goal }, gain))),
  );
  assert.deepEqual(texts, [
    ["+2", "−2, a loss", "no change"],
    ["−2", "+2, a loss", "no change"],
  ]);
});

test("a live run appears and is followed without a reload, and keeps the focus", async (context) => {
  const page = await open(context, server);
  await sees(page, "5 runs");
  let release;
  const held = new Promise((resolve) => (release = resolve));
  let calls = 0;
  fixture.gate = () => ++calls > 2 && held;
  const ending = fixture.cli(`run task --policy single --budget 6turns --seed 9 --json ${fixture.flags}`);
  await page.locator("tr", { hasText: "running" }).getByRole("link").click();
  await sees(page, "2 of 6 turns");
  await page.getByRole("link", { name: "Branches and cost" }).focus();
  release();
  const { best } = JSON.parse(await ending);
  await sees(page, "finished");
  assert.equal(await page.locator(".answers strong").first().innerText(), String(best.score));
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "Branches and cost");
});

test("metrics are plotted, and what the audit threw out is listed", async (context) => {
  const draw = "od -An -N8 -tx1 /dev/urandom";
  require("node:fs").writeFileSync(`${fixture.folder}/measured/start/solve.sh`, `${draw} >&2; echo 1`);
  const luck = JSON.parse(await fixture.cli("score measured --json")).cases[0].stderr;
  const submitting = (content) =>
    JSON.stringify({
      state_patch: {},
      action: [
        { tool: "write", path: "solve.sh", content },
        { tool: "submit", note: HTML },
      ],
    });
  fixture.replies = ["echo 3", `[ "$(${draw})" = "${luck}" ] && echo 40`, "echo 60", "echo 5"].map(submitting);
  const measured = JSON.parse(
    await fixture.cli(`run measured --policy single --budget 4turns --json ${fixture.flags}`),
  );
  const page = await open(context, `${server}#/run/${measured.run}`);
  await visit(
    page,
    "metrics",
    null,
    "constructor · 10, from 2",
    "<b id=injected> · 7, from 7",
    "Thrown out by the audit",
    "not always valid with other random seeds",
  );
  const marks = async (kind) => (await page.locator(`.metric ${kind}`).first().getAttribute("d")).match(/M/g).length;
  assert.deepEqual([await page.locator(".metric").count(), await marks(".dot"), await marks(".unscored")], [2, 2, 2]);
  await visit(
    page,
    "thrown-out",
    page.locator("section", { hasText: "Thrown out by the audit" }).getByRole("link"),
    "40 (thrown out)",
  );
});
