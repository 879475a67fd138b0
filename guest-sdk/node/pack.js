// Usage: node pack.js SUCRASE_DIR OUTPUT
// Writes the library that `src/library.rs` embeds: our modules in `js`, and those of this Node.js and of Sucrase that
// they need. One of ours takes the place of Node.js's of the same name.

const fs = require('fs');
const path = require('path');

const [sucraseDir, output] = process.argv.slice(2);
const nodeSources = process.binding('natives');
const standIns = require('./js/runtime/stand_ins.js');
const { offered } = require('./js/runtime/builtin_names.js');

/** Modules of Node.js's that are not named in a call of `require`. */
const LOADED_BY_COMPUTED_NAME = [
  'internal/per_context/primordials',
  'internal/per_context/domexception',
  'internal/mime',
  'internal/util/diff',
  'internal/util/parse_args/parse_args',
  'internal/test_runner/reporter/v8-serializer',
];

/** What the library names only for features that are absent. */
const LEFT_OUT = new RegExp(
  '^(inspector|_http.*|internal/(crypto|deps/acorn|file|' +
    'test_runner/coverage|webstreams|worker/io|process/execution)(/.*)?)$',
);

const acorn = {};
new Function('exports', 'module', nodeSources['internal/deps/acorn/acorn/dist/acorn'])(acorn, {});

/** Drops comments and indentation. Each token keeps its line, so a stack's lines are those of the original. */
function shrink(source) {
  const tokens = [];
  acorn.parse(source, { ecmaVersion: 'latest', allowReturnOutsideFunction: true, onToken: tokens });
  let result = '';
  let end = 0;
  for (const token of tokens) {
    const gap = source.slice(end, token.start);
    result += gap.replace(/[^\n]/g, '') || (gap && ' ');
    result += source.slice(token.start, token.end);
    end = token.end;
  }
  return result;
}

function sourceOf(name) {
  const own = path.join(__dirname, 'js', `${name}.js`);
  if (fs.existsSync(own)) return fs.readFileSync(own, 'utf8');
  if (name.startsWith('sucrase/')) return sucraseSource(name.slice('sucrase/'.length));
  return name in standIns || LEFT_OUT.test(name) ? undefined : nodeSources[name];
}

/** The library's `require` takes whole names only. */
function sucraseSource(name) {
  const dist = path.join(sucraseDir, 'dist');
  const source = fs.readFileSync(path.join(dist, `${name}.js`), 'utf8');
  return source.replace(/require\('(\.[^']*)'\)/g, (call, relative) => {
    const target = path.posix.join(path.posix.dirname(name), relative);
    const isFile = fs.existsSync(path.join(dist, `${target}.js`));
    return `require('sucrase/${isFile ? target : path.posix.join(target, 'index')}')`;
  });
}

function parametersOf(name) {
  if (name === 'runtime/start') return 'native';
  if (name.startsWith('internal/per_context/')) return 'exports, primordials, privateSymbols, perIsolateSymbols';
  const isOurs = fs.existsSync(path.join(__dirname, 'js', `${name}.js`)) || name.startsWith('sucrase/');
  // The number of parameters tells the loader whether a module needs the primordials, which take time to make.
  return isOurs
    ? 'exports, require, module, native'
    : 'exports, require, module, process, internalBinding, primordials';
}

const packed = new Map();

function pack(name) {
  const source = packed.has(name) ? undefined : sourceOf(name);
  if (source === undefined) return;
  const code = shrink(source);
  packed.set(name, `export default function (${parametersOf(name)}) {${code}\n}`);
  for (const [, needed] of code.matchAll(/\brequire\('([^']+)'\)/g)) pack(needed);
}

const ownFiles = fs.readdirSync(path.join(__dirname, 'js'), { recursive: true }).filter((file) => file.endsWith('.js'));
const ownNames = ownFiles.map((file) => file.slice(0, -'.js'.length).replaceAll(path.sep, '/'));
[...ownNames, ...offered, ...LOADED_BY_COMPUTED_NAME].forEach(pack);
fs.writeFileSync(
  output,
  [...packed.keys()]
    .sort()
    .map((name) => `${name}\0${packed.get(name)}\0`)
    .join(''),
);
