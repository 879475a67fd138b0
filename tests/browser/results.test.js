// What the pages say of finished runs, on the server and in a report.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { after, before, test } = require("node:test");
const { column, follow, linkOf, open, sees, visit } = require("./browser.js");
const { Fixture, acting, answering } = require("./fixture.js");

const fixture = new Fixture();
before(() => fixture.start());
after(() => fixture.stop());

/** Makes a run in a store of its own, and gives its addresses on the server and in a report. */
async function runIn(store, line, replies = [], prepare = () => {}) {
  fixture.replies = replies;
  const result = JSON.parse(await fixture.cli(`run ${line} --json --store ${store} ${fixture.flags}`));
  await prepare(result);
  return {
    result,
    addresses: (await fixture.addresses(store, result.run)).map((base) => `${base}#/run/${result.run}`),
  };
}

const shell = (command) => acting({ tool: "shell", command });
const lines = (page, kind = "") => page.locator(`.line${kind} > span`).allTextContents();

test("a branch's name stands for its best files, and stays in the fields and the address", async (context) => {
  fixture.write({ "serial.toml": "strategy = 'forget'\nbranches = 1\nbranch_turns = 2\nbranch_share = 0.5" });
  const replies = [
    answering(52),
    answering(1),
    answering(74),
    answering(1),
    shell("echo 3 >answer"),
    shell("echo 4 >answer"),
  ];
  const { addresses } = await runIn("names", "task --policy serial.toml --budget 6turns", replies);
  for (const address of addresses) {
    const page = await open(context, `${address}/diff`);
    await page.getByLabel("From").fill("1.1");
    await page.getByLabel("to", { exact: true }).fill("2.1");
    await visit(page, "diff-of-branches", page.getByRole("button", { name: "Show" }), "What changed from 1.1 to 2.1");
    assert.deepEqual([await lines(page, ".removed"), await lines(page, ".added")], [["52"], ["74"]]);
    assert.ok(page.url().endsWith("/diff/1.1/2.1"));
    assert.deepEqual(await page.locator("input").evaluateAll((all) => all.map((it) => it.value)), ["1.1", "2.1"]);
    await follow(page, linkOf(page, "files after"));
    await follow(page, linkOf(page, /^answer$/));
    assert.deepEqual([await page.getByLabel("Snapshot").inputValue(), await lines(page)], ["2.1", ["74"]]);
    assert.match(page.url(), /files\/2\.1\?/);
    await page.goto(`${address}/files/3.1`);
    await sees(page, "Branch 3.1 has no valid submission of its own");
    await page.goto(`${address}/branch/3.1`);
    await follow(page, linkOf(page, "Its last files"));
    assert.deepEqual(await lines(page), ["4"]);
  }
});

test("a run that builds on another leads to the changes since the first start", async (context) => {
  const parent = await runIn("heirs", "task --policy single --budget 1turns", [answering(2)]);
  const { addresses } = await runIn("heirs", "task --from last:best --policy single --budget 1turns", [answering(3)]);
  for (const address of addresses) {
    const page = await open(context, address);
    await sees(page, `It builds on ${parent.result.run}:best`);
    await follow(page, linkOf(page, "since the first start"));
    assert.deepEqual(await lines(page), ["0", "3"]);
  }
});

test("a diff never calls different files the same", async (context) => {
  const big = "0123456789abcde\n".repeat(70_000);
  // For each file: what it holds at first, the command that changes it, and what the diff must show.
  const changes = {
    joined: ["1,2\n3,4\n", "printf '1,2,3\\n4\\n' >joined", "+2 −2"],
    ends: ["a\nb\n", "printf 'a\\r\\nb\\n' >ends", "CRLF"],
    last: ["a\n", "printf a >last", "no newline at the end"],
    blank: ["", "echo >blank", "+1 −0"],
    mode: ["a\n", "chmod +x mode", "It was a plain file, and is now an executable file"],
    both: ["a\n", "chmod +x both; echo b >both", /now an executable file.*a.*b/],
    link: ["a symlink to answer", "rm link; ln -s answer link", "is now a symlink to answer"],
    binary: ["\0a", "printf '\\000b' >binary", "The contents differ, but are not text"],
    latin: [Buffer.from([0xe4, 10]), "printf '\\366\\n' >latin", /\\xe4.*\\xf6/],
    spelt: ["\\xe4\n", "printf '\\344\\n' >spelt", "differ in bytes that are not UTF-8"],
    mark: ["a\n", "printf '\\357\\273\\277a\\n' >mark", "\\u{feff}a"],
    big: [big, "echo more >>big", "The contents differ after the first MiB"],
    empty: [null, "touch empty", "The file is empty"],
    "folder/": [null, "mkdir folder", "It is an empty folder"],
  };
  const all = Object.entries(changes);
  fixture.writeTask(
    "kinds",
    Object.fromEntries(all.filter(([, [old]]) => old != null).map(([name, [old]]) => [`start/${name}`, old])),
  );
  const { addresses } = await runIn("diffs", "kinds --policy single --budget 1turns", [
    shell(all.map(([, [, command]]) => command).join("\n")),
  ]);
  for (const address of addresses) {
    const page = await open(context, `${address}/turn/1.1/1`);
    const card = page.locator("section", { hasText: "Change to the files" });
    await card.waitFor();
    for (const summary of await card.locator("summary").all()) await summary.click();
    for (const [name, [, , shown]] of all) {
      await card
        .locator(".code", { has: page.locator(".title", { hasText: new RegExp(`^${name}`) }), hasText: shown })
        .waitFor();
    }
  }
});

test("a comparison lists its runs, which link back, and calls a tie a tie", async (context) => {
  fixture.replies = Array(8).fill(answering(5));
  const line = `compare ${fixture.folder}/task --policy single --context state --context history --budget 1turns --seeds 2 --json --store tie`;
  const runs = JSON.parse(await fixture.cli(`${line} ${fixture.flags}`)).runs.map((it) => it.run);
  for (const address of await fixture.addresses("tie", ...runs.slice(1))) {
    const page = await open(context, address);
    await sees(page, "Comparisons");
    assert.deepEqual(await column(page, "tasks"), ['<i id="injected">n</i>']);
    await visit(page, "tie", page.locator("td a"), "a tie", "Its runs");
    const text = await page.innerText("main");
    assert.ok(!text.includes(fixture.folder) && !/leads|worse|(?<!higher is )better/.test(text), text);
    const linked = await page.locator("td a").allTextContents();
    assert.deepEqual(linked.sort(), runs.slice(address.startsWith("file") ? 1 : 0).sort());
    const comparison = page.url();
    await follow(page, linkOf(page, runs[1]));
    await follow(page, page.locator("p", { hasText: "in the comparison" }).getByRole("link"));
    assert.equal(page.url(), comparison);
  }
});

test("the overview counts the turns that went wrong, and each count leads to its turns", async (context) => {
  const replies = [
    answering(1),
    "no JSON",
    answering(2),
    shell("echo 7 >other; false"),
    "nor this",
    answering(3),
    acting(),
    acting({ tool: "shell", command: "rm answer" }, { tool: "submit", note: "" }),
  ];
  const { addresses } = await runIn("faults", "task --policy single --budget 8turns", replies);
  for (const address of addresses) {
    const page = await open(context, address);
    await visit(page, "faults-overview", null, "5 of 8 turns went wrong");
    const turnsBehind = async (name) => {
      await follow(page, linkOf(page, name));
      const turns = (await column(page, "turn")).map((text) => Number(text.split(" ").at(-1)));
      await page.goBack();
      return turns;
    };
    assert.deepEqual(await turnsBehind("5 of 8 turns"), [2, 4, 5, 7, 8]);
    assert.deepEqual(await turnsBehind("wasted (3)"), [2, 5, 7]);
    assert.deepEqual(await turnsBehind("not understood (2)"), [2, 5]);
    assert.deepEqual(await turnsBehind("shell failed (1)"), [4]);
    assert.deepEqual(await turnsBehind("no action (1)"), [7]);
    assert.deepEqual(await turnsBehind("1 invalid submission"), [8]);
    await follow(page, linkOf(page, "Branches and cost"));
    await visit(page, "faults", page.locator("tr", { hasText: "not understood" }).getByRole("link"), "2 turns");
    await visit(page, "fault", linkOf(page, "turn 5"), "nor this");
  }
});

test("the table of submissions sorts and filters over all of them", async (context) => {
  const count = Number(process.env.SUBMISSIONS ?? 11_000);
  const scoreOf = (number) => (number * 7919) % 100_003;
  const addSubmissions = (events) => {
    const { branch, turn } = events.find((event) => event.acted).acted;
    const submission = (number) => ({
      ...turn.submissions[0],
      score: scoreOf(number),
      held_out_score: scoreOf(number),
      note: `try ${number}th`,
      metrics: { size: -number },
    });
    return [
      {
        acted: {
          branch,
          turn: { ...turn, submissions: Array.from({ length: count - 1 }, (_, at) => submission(at + 2)) },
        },
      },
    ];
  };
  const { addresses } = await runIn("many", "task --policy single --budget 1turns", [answering(1)], () =>
    fixture.addEvents("many", addSubmissions),
  );
  const scores = Array.from({ length: count - 1 }, (_, at) => scoreOf(at + 2)).sort((a, b) => b - a);
  for (const address of addresses) {
    const page = await open(context, address);
    await visit(page, "submissions", linkOf(page, /^Submissions$/), `${count.toLocaleString("en")} submissions`);
    assert.deepEqual(await column(page, "score"), scores.slice(0, 100).map(String));
    await follow(page, linkOf(page, "next"));
    assert.equal((await column(page, "score"))[0], String(scores[100]));
    await follow(page, linkOf(page, /^size/));
    assert.deepEqual((await column(page, "number")).slice(0, 2), [count, count - 1].map(String));
    await follow(page, linkOf(page, /^size/));
    assert.equal((await column(page, "number"))[0], "2");
    await page.getByLabel("Filter").pressSequentially("TRY 10999th");
    await sees(page, /^1 row$/);
    assert.deepEqual(await column(page, "score"), [String(scoreOf(10_999))]);
    await page.getByLabel("Filter").fill("score > 99000 branch=1.1");
    await visit(
      page,
      "filtered",
      null,
      new RegExp(`^${scores.filter((it) => it > 99_000).length.toLocaleString("en")} rows$`),
    );
    await page.getByLabel("Filter").fill("score>high");
    await sees(page, "a number must follow");
  }
});

test("submissions have the numbers that `table` gives them", async (context) => {
  const { addresses } = await runIn("numbered", "task --policy forks.toml --budget 32turns");
  const rows = (await fixture.cli("table last --of submissions --format jsonl --store numbered"))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const page = await open(context, `${addresses[0]}/submissions?sort=number`);
  assert.deepEqual(
    await column(page, "score"),
    rows.map((row) => String(row.score)),
  );
  assert.deepEqual(
    (await column(page, "turn")).slice(1),
    rows.slice(1).map((row) => `turn ${row.branch_turn}`),
  );
});

test("on a phone, every view fits, its labels can be read, and its tab is in sight", async (context) => {
  const { result } = await runIn("phone", "task --policy forks.toml --budget 32turns");
  const { runs } = JSON.parse(
    await fixture.cli(
      `compare task --policy single --policy best-of-4 --budget 12turns --seeds 2 --json --store phone ${fixture.flags}`,
    ),
  );
  for (const base of await fixture.addresses("phone", result.run, runs[0].run)) {
    const page = await open(context, base, { viewport: { width: 390, height: 800 } });
    const views = ["", "/gains", "/submissions", "/branches", "/faults", "/turn/1.1/1", "/files", "/diff", "/map"].map(
      (view) => `#/run/${result.run}${view}`,
    );
    for (const [at, view] of ["#/", await page.locator("td a").first().getAttribute("href"), ...views].entries()) {
      await page.goto(base + view);
      await visit(page, `phone-${at}`, null, /./);
      const faults = await page.evaluate(() => {
        const isOutside = (element) =>
          element.getBoundingClientRect().left < 0 || element.getBoundingClientRect().right > innerWidth;
        const isSmall = (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a < 10;
        const all = (selector) => [...document.querySelectorAll(selector)];
        const wrong = [
          ...all("svg text").filter(isSmall),
          ...all(".tabs [aria-current], .chart").filter(isOutside),
        ].map((it) => it.textContent);
        return document.documentElement.scrollWidth > innerWidth ? ["the page's width"] : wrong;
      });
      assert.deepEqual(faults, [], view);
    }
  }
});

test("where lower is better, the lowest is best and first", async (context) => {
  fixture.writeTask("low", {
    "task.toml": fs.readFileSync(`${fixture.folder}/task/task.toml`, "utf8").replace("maximize", "minimize"),
    "start/answer": "10",
  });
  const { addresses } = await runIn("lowest", "low --policy single --budget 3turns", [
    answering(8),
    answering(5),
    answering(12),
  ]);
  for (const address of addresses) {
    const page = await open(context, address);
    await visit(page, "minimize", null, "lower is better", "−50 (50%) from 100");
    await follow(page, linkOf(page, /^Submissions$/));
    assert.deepEqual(await column(page, "score"), ["50", "80", "100", "120"]);
    await follow(page, linkOf(page, "new best"));
    assert.deepEqual(await column(page, "score"), ["50", "80", "100"]);
    await page.goto(`${address}/files/1.1`);
    await sees(page, "changes since the start");
    assert.deepEqual(await lines(page), ["5"]);
  }
});

test("an environment has steps and metrics, and no map", async (context) => {
  fixture.write({
    "world/task.toml": "name = 'world'\ngoal = 'maximize'\n[environment]\nrun = 'sh world.sh'\nonly_act = true",
    "world/TASK.md": "Say a number.",
    "world/scorer/world.sh": `n=0; [ $1 = act ] && n=$(cat); printf '{"observation": "heard %s", "score": %s, "metrics": {"twice": %s}}' $n $n $((2 * n))`,
  });
  const { addresses } = await runIn(
    "episode",
    "world --policy single --budget 2turns",
    ["3", "4"].map((command) => acting({ tool: "act", command })),
  );
  for (const address of addresses) {
    const page = await open(context, `${address}/turn/1.1/2`);
    await sees(page, "heard 4");
    await follow(page, linkOf(page, "Overview"));
    await sees(page, "twice · 8, from 0");
    assert.equal(await linkOf(page, "Basin map").count(), 0);
    await follow(page, linkOf(page, /^Submissions$/));
    assert.deepEqual(await column(page, "twice"), ["8", "6", "0"]);
    await follow(page, linkOf(page, "How the best came about"));
    await sees(page, "2 steps");
  }
});

test("a map that a model has judged says so", async (context) => {
  const makeMap = ({ run }) => fixture.cli(`map ${run} --store judged ${fixture.flags}`);
  const { addresses } = await runIn("judged", "task --policy single --budget 12turns", [], makeMap);
  for (const address of addresses) {
    const page = await open(context, address);
    await visit(page, "judged-map", linkOf(page, "model-labelled"), "Model-labelled: scripted");
    await page.locator('.chart a[data-tip*="A random search"]').last().focus();
    await page.locator("#tip", { hasText: "</script>" }).waitFor();
  }
});

const submittingFile = (path, content, score) =>
  acting(
    { tool: "write", path, content },
    { tool: "write", path: "answer", content: String(score) },
    { tool: "submit" },
  );

test("a run whose program never changed has no basins", async (context) => {
  const training = [1, 2, 3, 4, 5, 6, 7, 8].map((turn) => submittingFile("weights.txt", "ab ".repeat(turn ** 3), turn));
  fixture.write({ "trained/start/train.py": "print(1)", "trained/start/answer": "0", "trained/TASK.md": "Train." });
  fixture.write({
    "trained/task.toml": "name = 't'\ngoal = 'maximize'\n[solution]\nrun = 'cat answer'\n[scorer]\nrun = 'sh s.sh'",
    "trained/scorer/s.sh": `echo "{\\"score\\": $(cat $2)}"`,
  });
  const { addresses } = await runIn("unchanged", "trained --policy single --budget 8turns", training);
  for (const address of addresses) {
    const page = await open(context, `${address}/map`);
    await sees(page, "the program is the same in all 8 valid submissions");
  }
});

test("the map says what its points, colours and steps are, and keeps its labels apart", async (context) => {
  const shapes = [
    "print(N)",
    "while x < N: x = x + 1",
    "import math\nfor a in range(N): math.exp(a)",
    "def f(): return sorted([N])[0]",
  ];
  const programs = shapes.flatMap((shape, kind) =>
    [10, 11, 12, 13].map((size) => submittingFile("solve.py", shape.replace("N", size), 100 * kind + size)),
  );
  const { addresses } = await runIn("shapes", "task --policy single --budget 16turns", programs);
  for (const address of addresses) {
    for (const width of [1280, 390]) {
      const page = await open(context, `${address}/map`, { viewport: { width, height: 900 } });
      for (const words of [
        "a sample of the programs in the 16 valid submissions",
        "The colour is the rank of the score",
        "A step leads from",
      ])
        await sees(page, words);
      const boxes = await page
        .locator(".chart text.halo")
        .evaluateAll((labels) => labels.map((label) => label.getBoundingClientRect().toJSON()));
      const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      assert.ok(boxes.length >= 4);
      assert.ok(!boxes.some((a) => boxes.some((b) => overlap(a, b))), JSON.stringify(boxes));
    }
  }
});

test("a cluster's run says where its executions ran", async (context) => {
  const executed = () =>
    [{ "worker-a": 3, "worker-b": 1200 }, { "worker-a": 4 }].map((places) => ({ executed: { places } }));
  const { addresses } = await runIn("cluster", "task --policy single --budget 1turns", [answering(1)], () =>
    fixture.addEvents("cluster", executed),
  );
  for (const address of addresses) {
    const page = await open(context, address);
    await visit(page, "cluster", null, "Where executions ran");
    assert.deepEqual(
      [await column(page, "machine"), await column(page, "executions")],
      [
        ["worker-b", "worker-a"],
        ["1,200", "7"],
      ],
    );
  }
});

test("an empty store says how to begin, and shows the first run when it comes", async (context) => {
  await fixture.cli("score task --store empty");
  await assert.rejects(fixture.cli("report last --out none.html --store empty"), /no run/);
  const page = await open(context, (await fixture.view("empty")).address);
  await visit(page, "empty", null, "0 runs", "To begin");
  await runIn("empty", "task --policy single --budget 1turns");
  await sees(page, /^1 run$/);
});
