// Opens pages in Chromium, which ends with the file's tests.

const assert = require("node:assert/strict");
const { after } = require("node:test");
const { chromium } = require("playwright-core");

const browser = chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
after(async () => (await browser).close());

/** Fails the test on any error of the page, and on any request that leaves it. */
async function open(context, address, options = {}) {
  const [page, problems] = [await (await browser).newPage({ viewport: { width: 1280, height: 900 }, ...options }), []];
  page.setDefaultTimeout(Number(process.env.PATIENCE ?? 120_000));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "console",
    (message) =>
      message.type() === "error" &&
      !/404|ERR_CONNECTION|ERR_EMPTY_RESPONSE/.test(message.text()) &&
      problems.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(address.split("#")[0]) || problems.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(address);
  return page;
}

const sees = (page, text) => page.locator("main").getByText(text).first().waitFor();

/** Also confirms that the view has a URL of its own, and that the agent's HTML stayed text. */
async function visit(page, name, link, ...texts) {
  await link?.first().click();
  await page.waitForSelector("main:not(.loading) h1");
  await page.reload();
  for (const text of texts) await sees(page, text);
  assert.equal(await page.locator("#injected, img, .notice").count(), 0, await page.innerText("main"));
  assert.equal(await page.evaluate(() => window.wasRun), undefined);
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
}

const linkOf = (page, name) => page.locator("main").getByRole("link", { name });

/** The texts of a table's column, by its heading. */
function column(page, heading) {
  return page
    .locator("th")
    .getByText(heading, { exact: true })
    .last()
    .evaluate((element) => {
      const cell = element.closest("th");
      return [...cell.closest("table").tBodies[0].rows].map((row) => row.cells[cell.cellIndex].textContent.trim());
    });
}

/** Follows a link, and waits for its view. */
async function follow(page, link) {
  await page.evaluate(() => {
    window.hasNavigated = new Promise((resolve) => addEventListener("hashchange", () => resolve(), { once: true }));
  });
  await link.first().click();
  await page.evaluate(() => window.hasNavigated);
  await page.waitForSelector("main:not(.loading)");
}

module.exports = { column, follow, linkOf, open, sees, visit };
