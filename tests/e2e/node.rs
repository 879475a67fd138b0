//! `node`: JavaScript and TypeScript. What is expected is what Node.js 22 gives, unless a test is about a difference.

use crate::support::{Folder, Ran, assert_has, assert_lacks};

fn shell(files: &[(&str, &str)], line: &str) -> Ran {
    Folder::with(files).exec("", "sh", line)
}

#[track_caller]
fn output(script: &str) -> String {
    shell(&[("main.js", script)], "node main.js").expect(0).stdout
}

#[test]
fn the_console_formats_as_nodes_does() {
    let script = "console.log('a', -0, 2n, null);
        console.log('%d%% of %s', 50, 'all', { set: new Set([1]), keys: new Map([[1, 2]]).keys() }, Buffer.from('é'));
        console.group();
        console.table([{ a: 1 }]);";
    let expected = "a -0 2n null\n50% of all { set: Set(1) { 1 }, keys: [Map Iterator] { 1 } } <Buffer c3 a9>\n  \
        ┌─────────┬───┐\n  │ (index) │ a │\n  ├─────────┼───┤\n  │ 0       │ 1 │\n  └─────────┴───┘\n";
    assert_eq!(output(script), expected);
}

#[test]
fn code_comes_from_options_or_from_the_input() {
    let line = "node -p 'path.join(...process.argv.slice(1))' a b; echo 'console.log(6 * 7)' | node -
        node -e 'import os from \"os\"; const n: number = await 1; console.log(n)'; node --version
        node --check good.mjs && ! node --check bad.js 2>/dev/null && node -e 'process.exitCode = 3'";
    let files = [("good.mjs", "import 'missing'; console.log('ran')"), ("bad.js", "let = = 1")];
    assert_eq!(shell(&files, line).expect(3).stdout, "a/b\n42\n1\nv22.22.3\n");
    shell(&[], "node --inspect x.js").fails(9, "node --help");
}

#[test]
fn the_input_is_read_whole_or_by_lines() {
    let lines = "let sum = 0;
        for await (const line of (await import('readline')).createInterface({ input: process.stdin })) sum += +line;
        process.stdout.write(`${sum}\\n`);";
    let line = "seq 20000 | node lines.mjs; echo hé | node -p 'fs.readFileSync(0, \"utf8\").length'
        yes | node -e 'process.stdin.once(\"data\", () => process.stdin.pause())'";
    assert_eq!(shell(&[("lines.mjs", lines)], line).expect(0).stdout, "200010000\n3\n");
}

#[test]
fn files_are_reached_at_once_by_callback_and_by_promise() {
    let script = "const fs = require('fs');
        fs.mkdirSync('a/b', { recursive: true });
        fs.writeFileSync('a/b/run', 'text', { mode: 0o755 });
        fs.cpSync('a', 'c', { recursive: true });
        console.log(fs.readdirSync('c', { recursive: true }), fs.statSync('c/b/run').mode.toString(8));
        fs.readFile('missing', async (error) => {
          console.log(error.message, error.errno);
          await fs.promises.appendFile('a/b/run', '!');
          console.log(await fs.promises.readFile('a/b/run', 'base64'));
          await fs.promises.rm('a', { recursive: true });
          console.log(fs.existsSync('a'));
        });";
    let expected = "[ 'b', 'b/run' ] 100755\nENOENT: no such file or directory, open 'missing' -2\ndGV4dCE=\nfalse\n";
    assert_eq!(output(script), expected);
}

#[test]
fn both_kinds_of_module_find_packages_and_each_other() {
    let exports = r#"{"exports": {".": {"import": "./a.mjs", "require": "./a.cjs"}, "./parts/*": "./lib/*.mjs"}}"#;
    let main = "import both from 'both'; import { part } from 'both/parts/x'; import { named } from '#old';
        import data from './data.json' with { type: 'json' };
        import { createRequire } from 'node:module';
        const require = createRequire(import.meta.url);
        const { late } = await new Function('name', 'return import(name)')('./late.js');
        console.log(both, require('both'), part, require('both/parts/x').part, named, data, late);
        await import('both/a.cjs').catch((error) => console.log(error.code));";
    let files = [
        ("package.json", r##"{"type": "module", "imports": {"#old": "old"}}"##),
        ("src/main.js", main),
        ("src/late.js", "export const late = await 'late';"),
        ("src/data.json", "[1]"),
        ("node_modules/both/package.json", exports),
        ("node_modules/both/a.mjs", "export default 'import';"),
        ("node_modules/both/a.cjs", "module.exports = 'require';"),
        ("node_modules/both/lib/x.mjs", "export const part = 'part';"),
        ("node_modules/old/package.json", r#"{"main": "lib"}"#),
        ("node_modules/old/lib/index.js", "exports.named = 'named';"),
    ];
    let expected = "import require part part named [ 1 ] late\nERR_PACKAGE_PATH_NOT_EXPORTED\n";
    assert_eq!(shell(&files, "node src/main.js").expect(0).stdout, expected);
}

#[test]
fn typescript_runs_with_its_own_lines_in_a_stack() {
    let shape = "export enum Kind { Round = 2 }\nexport interface Sized {\n  size: number;\n}\n\
        export class Shape {\n  size = 1; constructor(public kind: Kind) {}\n  \
        area(): never {\n    throw new RangeError('none');\n  }\n}";
    let main =
        "import { Kind, Shape, Sized } from './shape.js';\nconsole.log(new Shape(Kind.Round));\nnew Shape(2).area();";
    let ran = shell(&[("shape.ts", shape), ("main.ts", main)], "node main.ts").fails(1, "RangeError: none\n");
    assert_eq!(ran.stdout, "Shape { kind: 2, size: 1 }\n");
    assert_has(&ran.stderr, "at area (file:///workspace/shape.ts:8:");
    assert_has(&ran.stderr, "at file:///workspace/main.ts:3:");

    let mixed = "import * as os from 'os';\nexport default require('path').sep + os.EOL;";
    let importer = "import text from './mixed';\nprocess.stdout.write(text);";
    assert_eq!(shell(&[("mixed.ts", mixed), ("a.ts", importer)], "node a.ts").expect(0).stdout, "/\n");

    let namespaces = "namespace Types { export type A = 1 }\nnamespace Values { export const a = 1 }";
    shell(&[("a.ts", namespaces)], "node a.ts").fails(1, "a.ts:2\nnamespace Values");
}

#[test]
fn what_nothing_catches_is_shown_and_ends_the_process() {
    let fails = |script, complaint| shell(&[("a.js", script)], "node a.js").fails(1, complaint);
    fails(
        "setTimeout(() => {\n  null.x;\n});",
        "/workspace/a.js:2\n  null.x;\n  ^\n\nTypeError: Cannot read properties",
    );
    fails("(async () => { await 0; throw new Error('late'); })();", "Error: late\n    at /workspace/a.js:1:");
    fails("Promise.reject(42);", "rejected with 42");
    shell(&[("a.mjs", "await new Promise(() => {});")], "node a.mjs").fails(13, "unsettled top-level await");
}

#[test]
fn deep_recursion_throws_even_with_the_small_stack() {
    let script = "const depth = (n) => (n ? depth(n - 1) + 1 : 0);
        console.log(depth(10000));
        class Endless { constructor() { new Endless(); } }
        for (const overflow of [() => depth(1e7), () => new Endless(), () => JSON.parse('['.repeat(1e6))]) {
          try { overflow(); } catch (error) { console.log(error.name); }
        }";
    // The two that sleep take the large stacks.
    let line = "for i in 1 2; do node -e 'setTimeout(() => {}, 5000)' & done; sleep 1; node a.js; kill %1 %2";
    let ran = Folder::with(&[("a.js", script)]).exec("--memory 512MiB", "sh", line).expect(0);
    assert_eq!(ran.stdout, "10000\nRangeError\nRangeError\nRangeError\n");
}

#[test]
fn callbacks_come_in_nodes_order() {
    let script = "const say = (word) => () => console.log(word);
        setTimeout(say('later'), 2000);
        setTimeout(say('timeout'));
        setImmediate(say('immediate'));
        Promise.resolve().then(say('promise'));
        process.nextTick(say('tick'));
        setInterval(say('never'), 5000).unref();
        process.on('exit', say('exit'));";
    assert_eq!(output(script), "tick\npromise\ntimeout\nimmediate\nlater\nexit\n");
}

#[test]
fn the_engine_behaves_as_programs_for_v8_expect() {
    let script = "console.log(['bb', 'aa', 'c'].sort((a, b) => (a.length > b.length ? 1 : -1)).join());
        console.log(Math.max(...Array(100000).keys()), (123456789 * 98765) % 1000000007);
        console.log(['b', 'B', 'é', 'a', 'f'].sort((a, b) => a.localeCompare(b)).join(), (1234.5678).toLocaleString());
        async function* values() { try { yield 1; } finally { await null; console.log('closed'); throw 'second'; } }
        (async () => { for await (const value of values()) throw 'first'; })().catch(console.log);";
    assert_eq!(output(script), "c,aa,bb\n99999 209680234\na,b,B,é,f 1,234.568\nclosed\nfirst\n");
}

#[test]
fn chance_and_time_come_from_the_sandbox() {
    let line = "node -p '`${Math.random()} ${crypto.randomUUID()} ${new Date().toISOString()}`'";
    let with_seed = |seed| Folder::new().exec(&format!("--seed {seed}"), "sh", line).expect(0).stdout;
    let first = with_seed(1);
    assert_has(&first, "2025-01-02T00:00:00");
    assert_eq!(first, with_seed(1));
    assert_ne!(first[..12], with_seed(2)[..12]);
}

#[test]
fn children_run_to_their_end_or_beside_the_parent() {
    let script = "const { exec, execSync, spawnSync } = require('child_process');
        console.log(execSync('tr a b', { input: 'a'.repeat(200000) }).length, spawnSync('missing').error.code);
        console.log(spawnSync('sleep', ['5'], { timeout: 50 }).signal);
        exec('echo out; exit 2', (error, stdout) => console.log(error.code, stdout.trim()));";
    assert_eq!(output(script), "200000 ENOENT\nSIGTERM\n2 out\n");
}

#[test]
fn npm_test_finds_and_runs_the_tests() {
    let failing = "const { test } = require('node:test'); const assert = require('assert');
        test('compares', async () => { await null; assert.deepStrictEqual([1], [2]); });
        test('throws late', async () => { await null; await new Promise(() => setTimeout(() => assert(1 > 2))); });";
    let files = [
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("typed.test.ts", "import { it } from 'node:test';\nit('is typed', (): void => {});"),
        ("test/failing.js", failing),
    ];
    let report = shell(&files, "npm test").expect(1).stdout;
    for part in ["not ok 1 - compares", "not ok 2 - throws late", "assert(1 > 2)", "\nok 3 - is typed", "# fail 2"] {
        assert_has(&report, part);
    }
}

#[test]
fn what_is_absent_says_what_to_do_instead() {
    let cases = [
        ("node -e 'require(\"http\")'", "the sandbox has no network"),
        ("node -e 'import \"node:worker_threads\"'", "child_process.spawn"),
        ("node -e 'require(\"jest\")'", "node:test"),
        ("node -e 'WebAssembly.compile()'", "has no WebAssembly"),
        ("node -p '1.5.toLocaleString(\"de\")'", "only the locale en-US"),
        ("npm install", "must already be in node_modules"),
    ];
    for (line, advice) in cases {
        assert_lacks(&shell(&[], line).fails(1, advice).stderr, "node:internal");
    }
}

#[test]
fn a_task_may_have_its_solution_and_its_scorer_in_these_languages() {
    let folder = Folder::with_number_task();
    let manifest = folder.read("task/task.toml").replace("cat answer", "node solve.ts");
    folder.write("task/task.toml", manifest.replace("python score.py", "node score.js"));
    folder.write("task/start/solve.ts", "const answer: number = 42;\nconsole.log(answer);");
    let scorer = "console.log(JSON.stringify({ score: Number(require('fs').readFileSync(process.argv[3])) }));";
    folder.write("task/scorer/score.js", scorer);
    assert_eq!(folder.json("score task")["score"], 42.0);
}
