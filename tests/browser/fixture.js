// A store with runs of a scripted model that writes HTML wherever it can.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");
const { DatabaseSync } = require("node:sqlite");
const { crc32 } = require("node:zlib");

const HTML = `</script><img src=x onerror="window.wasRun=1"><b id="injected">bold</b>`;
const FILES = {
  "task/task.toml": `name = '<i id="injected">n</i>'\ngoal = 'maximize'\n[solution]\nrun = 'cat answer'\n[scorer]\nrun = 'sh score.sh'`,
  "task/TASK.md": "Put a large number in `answer`.",
  "task/start/answer": "0",
  "task/scorer/score.sh": `echo "{\\"score\\": $(($(cat $2) * $(cat $1)))}"`,
  "task/cases/scored/a.in": "10",
  "task/cases/held-out/b.in": "9",
  "measured/task.toml": `name = 'measured'\ngoal = 'maximize'\n[solution]\nrun = 'sh solve.sh'\n[scorer]\nrun = 'sh score.sh'\n[metrics.constructor]\nat_most = 100`,
  "measured/TASK.md": "Print a large number.",
  "measured/start/solve.sh": "echo 1",
  "measured/scorer/score.sh": `n=$(cat $2); printf '{"score": %s, "constructor": %s, "<b id=injected>": 7}' $n $((2 * n))`,
  "forks.toml": "branches = 3\nfork_points = [0.0, 0.5]\nbranch_share = 0.125",
  "islands.toml": "strategy = 'evolve'\nbranches = 4\nbranch_turns = 1\nbranch_share = 0.25",
  "chain.toml": "strategy = 'forget'\nbranches = 1\nbranch_turns = 1\nbranch_share = 0.25",
  "lanes.toml": "strategy = 'advisor'\nbranches = 3\nbranch_turns = 1\nbranch_share = 0.25\ntrials = 1",
};
const PROGRAMS = [
  (size) => `def solve(items):\n    # greedy\n    return sorted(items, key=len)[:${size}]\n`,
  (size) => `import random\nwhile random.random() * ${size} > 1:\n    best = max(best, random.choice(moves))\n`,
];

const acting = (...action) => JSON.stringify({ state_patch: {}, action });
const answering = (answer, note = "") =>
  acting({ tool: "write", path: "answer", content: String(answer) }, { tool: "submit", note });

/** As the judge of a map. */
function judgementOf(rules, question) {
  if (rules.includes("Rewrite it"))
    return `${question.includes("random") ? "A random search" : "A greedy choice"} ${question.match(/\d+/g)} ${HTML}`;
  const [a, b] = question.match(/A (random|greedy)/g);
  return JSON.stringify({ closer: a === b ? "B" : "C" });
}

function replyTo({ messages, seed }) {
  if (messages[0].content.startsWith("The user's message"))
    return judgementOf(messages[0].content, messages.at(-1).content);
  if (messages.at(-1).content.includes("# The ledger"))
    return `${HTML}\nLane 1: Anneal for ${seed % 1000} steps\nLane 2: ${HTML}\nLane 3: Use a table`;
  const best = Number(messages.at(-1).content.match(/Best score: (\d+)/)[1]) / 10;
  if (seed % 7 === 0) return `${HTML} is no JSON`;
  const write = (file, content) => ({ tool: "write", path: file, content: String(content) });
  const action = [
    write("answer", best + 1 + (seed % 5)),
    write("solve.py", PROGRAMS[Number(best > 20)](best + (seed % 100))),
    write(`<b id="injected">/page.html`, HTML),
    { tool: "shell", command: "cat */page.html" },
    { tool: "submit", note: HTML },
  ];
  return JSON.stringify({ reasoning: HTML, state_patch: { plan: `${HTML} ${seed}` }, action });
}

class Fixture {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), "forkflush-browser-"));
  children = [];
  /** The model answers only once this has resolved. */
  gate = () => {};
  /** Replies that are given before any other. */
  replies = [];

  async start() {
    this.write(FILES);
    this.model = http.createServer(async (request, response) => {
      const body = JSON.parse(Buffer.concat(await request.toArray()));
      await this.gate();
      const usage = { prompt_tokens: Math.ceil(JSON.stringify(body.messages).length / 4), completion_tokens: 100 };
      response.setHeader("content-type", "application/json");
      response.end(
        JSON.stringify({
          choices: [
            { message: { role: "assistant", content: this.replies.shift() ?? replyTo(body) }, finish_reason: "stop" },
          ],
          usage,
        }),
      );
    });
    await once(this.model.listen(0, "127.0.0.1"), "listening");
    this.flags = `--model scripted --base-url http://127.0.0.1:${this.model.address().port}/v1 --price input=3,output=15`;
  }

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(this.folder, name)), { recursive: true });
      fs.writeFileSync(path.join(this.folder, name), content);
    }
  }

  /** Copies the usual task, with other or further files. */
  writeTask(name, files) {
    fs.cpSync(path.join(this.folder, "task"), path.join(this.folder, name), { recursive: true });
    this.write(Object.fromEntries(Object.entries(files).map(([file, content]) => [`${name}/${file}`, content])));
  }

  spawn(line) {
    this.children.push(spawn("forkflush", line.split(" "), { cwd: this.folder, stdio: ["ignore", "pipe", "pipe"] }));
    return this.children.at(-1);
  }

  async cli(line) {
    const child = this.spawn(line);
    const [stdout, stderr, [code]] = await Promise.all([
      child.stdout.toArray(),
      child.stderr.toArray(),
      once(child, "exit"),
    ]);
    if (code !== 0) throw new Error(`${line}: ${stderr.join("")}`);
    return stdout.join("");
  }

  async view(store = ".forkflush", port = 0) {
    const child = this.spawn(`view --port ${port} --store ${store}`);
    return { child, address: String(await once(child.stdout, "data")).trim() };
  }

  /** Where to see these runs: on a server, and in a report. */
  async addresses(store, ...runs) {
    await this.cli(`report ${runs.join(" ")} --out ${store}.html --store ${store}`);
    return [(await this.view(store)).address, `file://${this.folder}/${store}.html`];
  }

  /** Adds to the journal of a store's only run what would take a cluster or hours. `more` is given the events so far. */
  addEvents(store, more) {
    const database = new DatabaseSync(path.join(this.folder, store, "store.sqlite"));
    const { number, name } = database.prepare("SELECT number, name FROM logs").get();
    const records = database
      .prepare("SELECT body FROM records WHERE log = ? ORDER BY position")
      .all(number)
      .map(({ body }) => JSON.parse(body));
    more(records.map(({ event }) => event)).forEach((event, at) => {
      const [position, body] = [records.length + at + 1, JSON.stringify({ time: records.at(-1).time, event })];
      const checksum = crc32(
        Buffer.concat([Buffer.from(name), Buffer.from(BigUint64Array.of(BigInt(position)).buffer), Buffer.from(body)]),
      );
      database.prepare("INSERT INTO records VALUES (?, ?, ?, ?)").run(number, position, checksum, body);
    });
    database.close();
  }

  stop() {
    this.children.forEach((child) => child.kill());
    this.model.close().closeAllConnections();
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

module.exports = { Fixture, HTML, acting, answering };
