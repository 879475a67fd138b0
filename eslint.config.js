// ESLint's recommended rules, with the global names of each place where our JavaScript runs. See `.ci/javascript`.

const fs = require("node:fs");
const path = require("node:path");
const js = require("@eslint/js");
const globals = require("globals");

/** The files that `page.rs` joins into the dashboard's one script. */
function dashboardFiles() {
  const web = path.join(__dirname, "host/web");
  const includes = fs.readFileSync(path.join(web, "page.rs"), "utf8").matchAll(/include_str!\("(page\/[^"]+\.js)"\)/g);
  return [...includes].map(([, file]) => path.join(web, file));
}

const lineCounts = new Map();

/**
 * Checks a file of the dashboard with all the other files appended, since they share their top-level names.
 * A name is then undefined only if no file defines it, and unused only if no file uses it.
 */
const asPartOfDashboard = {
  meta: { name: "as-part-of-dashboard" },
  preprocess(text, file) {
    lineCounts.set(file, text.split("\n").length);
    const others = dashboardFiles().filter((other) => other !== file);
    return [[text, ...others.map((other) => fs.readFileSync(other, "utf8"))].join("\n")];
  },
  // A syntax error, such as a name that two files declare, stops the check wherever it is.
  postprocess: ([messages], file) => messages.filter(({ fatal, line }) => fatal || line <= lineCounts.get(file)),
};

/** Globals of a browser that are likelier to be a local variable whose declaration is missing. */
const CONFUSING_GLOBALS = "close event length name oninput onsubmit ontoggle open origin parent status top".split(" ");

module.exports = [
  js.configs.recommended,
  {
    files: ["host/web/page/*.js"],
    processor: asPartOfDashboard,
    languageOptions: {
      sourceType: "script",
      parserOptions: { ecmaFeatures: { impliedStrict: true } },
      globals: globals.browser,
    },
    rules: { "no-restricted-globals": ["error", ...CONFUSING_GLOBALS] },
  },
  {
    // `pack.js` makes each of these files the body of a function in a module, with the parameter `native` beside
    // those of CommonJS. The other globals are those of the sandbox's own `node` that the files use.
    files: ["guest-sdk/node/js/**"],
    languageOptions: {
      sourceType: "commonjs",
      parserOptions: { ecmaFeatures: { impliedStrict: true } },
      globals: {
        native: "readonly",
        atob: "readonly",
        btoa: "readonly",
        DOMException: "readonly",
        queueMicrotask: "readonly",
      },
    },
  },
  {
    files: ["eslint.config.js", "guest-sdk/node/pack.js", "tests/browser/*.js"],
    languageOptions: { sourceType: "commonjs", globals: globals.node },
  },
  {
    // The functions that a test passes to `evaluate` run in the page.
    files: ["tests/browser/*.js"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ["**/*.mjs"],
    languageOptions: { globals: globals.nodeBuiltin },
  },
];
