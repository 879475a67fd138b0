// A page that is open while its run goes on, or its server stops.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const { after, before, test } = require("node:test");
const { column, follow, linkOf, open, sees } = require("./browser.js");
const { Fixture, answering } = require("./fixture.js");

const fixture = new Fixture();
before(() => fixture.start());
after(() => fixture.stop());

/** Starts a run in which every turn is a gain. It waits after `first` turns, and then goes as far as `allow` says. */
async function liveRun(store, first, all) {
  let [calls, allowed, wake] = [0, first, () => {}];
  const { promise: hasPaused, resolve: onPause } = Promise.withResolvers();
  fixture.replies = Array.from({ length: all }, (_, at) => answering(at + 1, `note ${at + 1} of the run`));
  fixture.gate = async () => {
    if (++calls <= allowed) return;
    onPause();
    await new Promise((resolve) => (wake = resolve));
  };
  const ending = fixture.cli(`run task --policy single --budget ${all}turns --store ${store} ${fixture.flags}`);
  await hasPaused;
  const server = await fixture.view(store);
  const { run } = await (await fetch(`${server.address}api/run/last`)).json();
  const allow = (turns) => {
    allowed = turns;
    wake();
  };
  const finish = async () => {
    allow(all);
    await ending;
  };
  return { run, server, address: `${server.address}#/run/${run}`, allow, finish };
}

const heightOf = async (locator) => Math.round((await locator.boundingBox()).y);
const newer = (page) => page.getByRole("button", { name: "Show the latest" });

test("what is being read stays where it is, and every view learns that the run has ended", async (context) => {
  const { address, finish } = await liveRun("reading", 30, 36);
  const read = {
    "/gains": "note 25 of",
    "/submissions": "note 8 of",
    "/files": /^30$/,
    "/diff": /^30$/,
    "/turn/1.1/30": "Reply and actions",
    "/map": "How far to trust it",
    "": "what each cost",
  };
  const pages = [];
  for (const [view, text] of Object.entries(read)) {
    const page = await open(context, address + view, { viewport: { width: 1280, height: 500 } });
    const place = page.locator("main").getByText(text).first();
    await place.evaluate((element) => element.scrollIntoView({ block: "center" }));
    await sees(page, "running");
    pages.push({ view, page, place, height: await heightOf(place) });
  }
  await finish();
  for (const { view, page, place, height } of pages) {
    await sees(page, "finished");
    assert.ok(Math.abs((await heightOf(place)) - height) <= 1, view);
  }
  const [gains, submissions, files, , turn] = pages.map(({ page }) => page);
  await sees(turn, "turn 30 of 36");
  assert.equal((await column(submissions, "score"))[0], "360");
  for (const [page, text] of [
    [gains, "note 36 of"],
    [files, /^36$/],
  ]) {
    await newer(page).click();
    await sees(page, text);
    await newer(page).waitFor({ state: "hidden" });
  }
});

test("a selection, a field and a click outlast an update, and updates go on", async (context) => {
  const { address, allow, finish } = await liveRun("using", 3, 7);
  const page = await open(context, `${address}/submissions`);
  await page.getByText("note 2 of the run").selectText();
  allow(4);
  await sees(page, "note 4 of");
  assert.equal(await page.evaluate(() => String(getSelection()).trim()), "note 2 of the run");

  await page.getByLabel("Filter").pressSequentially("note ru");
  await page.keyboard.press("ArrowLeft");
  allow(5);
  await sees(page, "note 5 of");
  await page.keyboard.type("!");
  assert.equal(await page.getByLabel("Filter").inputValue(), "note r!u");
  await page.keyboard.press("Backspace");

  // A new row would come between the press and the release.
  await linkOf(page, "turn 2").hover();
  await page.mouse.down();
  const update = page.waitForResponse(/submissions\/0/);
  allow(6);
  await (await update).finished();
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await page.mouse.up();
  await sees(page, ", turn 2 of");

  await follow(page, linkOf(page, /^Diff$/));
  await page.getByLabel("From").fill("half typed");
  await finish();
  await sees(page, "finished");
  assert.equal(await page.getByLabel("From").inputValue(), "half typed");
});

test("Back, Forward and a reload return to the place", async (context) => {
  const { run, finish } = await liveRun("places", 1, 25);
  await finish();
  for (const base of await fixture.addresses("places", run)) {
    const page = await open(context, `${base}#/run/${run}/gains`, { viewport: { width: 1280, height: 400 } });
    const link = linkOf(page, /turn 7$/);
    await link.scrollIntoViewIfNeeded();
    const height = await heightOf(link);
    await follow(page, link);
    assert.equal(await page.evaluate(() => scrollY), 0);
    await page.evaluate(() => scrollTo(0, 120));
    await page.goBack();
    assert.equal(await heightOf(link), height);
    await page.goForward();
    await sees(page, ", turn 7 of");
    assert.equal(await page.evaluate(() => scrollY), 120);
    await page.goBack();
    await link.waitFor();
    await page.reload();
    assert.equal(await heightOf(link), height);
  }
});

test("a page says that the server is gone, and recovers when it returns", async (context) => {
  const { address, server, finish } = await liveRun("outage", 2, 4);
  const [staying, leaving] = [await open(context, address), await open(context, address)];
  for (const page of [staying, leaving]) await sees(page, "2 of 4 turns");
  server.child.kill();
  await once(server.child, "exit");
  await staying.getByRole("status").getByText("the server does not answer").waitFor();
  await sees(staying, "2 of 4 turns");
  await linkOf(leaving, /^Files$/).click();
  await sees(leaving, "The server does not answer");
  await finish();
  await fixture.view("outage", new URL(address).port);
  await sees(staying, "4 of 4 turns");
  await sees(leaving, "changes since the start");
  assert.equal(await staying.getByRole("status").innerText(), "");
});
