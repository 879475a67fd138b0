// Runs what the command line names, and then the event loop.

const Module = require('module');
const process = require('process');
const { absent } = require('runtime/builtin_names');
const loop = require('runtime/loop');
const options = require('runtime/options');
const paths = require('runtime/paths');
const sources = require('runtime/sources');

const { values } = options;
const EXIT_UNSETTLED_AWAIT = 13;
const INPUT_TYPES = /^((commonjs|module)(-typescript)?)?$/;

let isAwaiting = false;

// A script may call `import()` too.
native.hooks.resolveImport = (...args) => {
  require('runtime/es_modules');
  return native.hooks.resolveImport(...args);
};

function awaitEnd(evaluation) {
  isAwaiting = true;
  const fail = (error) => require('runtime/uncaught').exception(error, 'uncaughtException');
  evaluation.catch(fail).then(() => (isAwaiting = false));
}

function findMain(given) {
  try {
    return Module._resolveFilename(paths.resolve(given));
  } catch (error) {
    if (error.code !== 'MODULE_NOT_FOUND') throw error;
    throw require('runtime/errors').coded(Error, error.code, `Cannot find module '${paths.resolve(given)}'`);
  }
}

function check(prepared, filename) {
  if (prepared.format === 'module') require('runtime/es_modules').check(prepared.code, filename);
}

function runFile(given) {
  const filename = findMain(given);
  if (filename.endsWith('.json')) return Module._load(filename, null, true);
  const prepared = sources.prepareFile(filename);
  if (values['--check']) return check(prepared, filename);
  sources.handedOver.set(filename, prepared);
  if (prepared.format === 'commonjs') return Module._load(filename, null, true);
  // Node.js runs a module in a microtask, so there its promises come before its ticks.
  return loop.queueMicrotask(() => awaitEnd(require('runtime/es_modules').runMain(filename)));
}

/** Code without a file is taken for TypeScript only if it is not valid JavaScript. */
function prepareText(source, name) {
  const [format, language] = values['--input-type'].split('-');
  if (format) return sources.prepare(source, name, format, language === 'typescript');
  try {
    const prepared = sources.prepare(source, name, undefined, false);
    check(prepared, name);
    return prepared;
  } catch (error) {
    try {
      return sources.prepare(source, name, undefined, true);
    } catch {
      throw error;
    }
  }
}

function runText(source, name) {
  const prepared = prepareText(source, name);
  if (values['--check']) return check(prepared, name);
  const { defineLazily } = require('runtime/globals');
  for (const builtin of Module.builtinModules.filter((it) => !(it in absent))) {
    const isFree = builtin === 'crypto' || !(builtin in globalThis);
    if (isFree && !builtin.includes('/')) defineLazily(globalThis, builtin, () => require(builtin));
  }
  const filename = paths.resolve(name);
  if (prepared.format === 'module') {
    if (values['--print']) options.refuse('--print cannot be used with an ES module; use -e and console.log');
    return loop.queueMicrotask(() => awaitEnd(require('runtime/es_modules').runSource(prepared.code, filename)));
  }
  const module = Object.assign(new Module(name), { filename });
  const scope = { module, exports: module.exports, __filename: name, __dirname: '.' };
  Object.assign(globalThis, scope, { require: Module.createRequire(filename) });
  require('runtime/stacks').prefixLengths.delete(name);
  const result = native.runScript(prepared.code, name);
  if (values['--print']) require('console').log(result);
  return undefined;
}

function runProgram(args) {
  if (values['--test']) require('internal/main/test_runner');
  else if (values['--eval'] !== null) runText(values['--eval'], '[eval]');
  else if (args.length === 0 || args[0] === '-') runText(native.decodeUtf8(native.readToEnd(0)), '[stdin]');
  else runFile(args[0]);
}

async function importThenRun(args) {
  for (const specifier of values['--import']) await require('runtime/es_modules').importFromHere(specifier);
  runProgram(args);
}

function readCommandLine() {
  options.parse((process.env.NODE_OPTIONS ?? '').split(' ').filter(Boolean));
  const args = native.args.slice(1);
  options.parse(args);
  if (!INPUT_TYPES.test(values['--input-type'])) options.refuse('--input-type must be commonjs or module');
  process.execArgv = native.args.slice(1, native.args.length - args.length).filter((arg) => arg !== '--');
  process.argv = [process.execPath, ...args];
  const namesFile = args.length > 0 && args[0] !== '-' && values['--eval'] === null && !values['--test'];
  if (namesFile) process.argv[1] = paths.resolve(args[0]);
  if (values['--no-deprecation']) process.noDeprecation = true;
  return args;
}

function start() {
  if (/(^|\/)np[mx]$/.test(native.args[0])) return require('runtime/npm').run(native.args);
  const args = readCommandLine();
  if (values['--version']) return native.writeText(1, `${process.version}\n`);
  if (values['--help']) return native.writeText(1, options.USAGE);
  const fromFiles = values['--env-file'].map((file) => require('bindings/util').parseEnv(paths.readText(file)));
  Object.assign(process.env, ...fromFiles, { ...process.env });
  if (!/^(|:?(Etc\/)?(UTC|GMT)0?)$/.test(process.env.TZ ?? '')) {
    process.emitWarning(`TZ=${process.env.TZ} is ignored: this sandbox's node has only UTC`);
  }
  for (const name of values['--require']) Module._load(name);
  // Under --test, the children that run the files do the imports.
  return values['--import'].length > 0 && !values['--test'] ? awaitEnd(importThenRun(args)) : runProgram(args);
}

loop.dispatch(start);
loop.run();
if (isAwaiting && process.exitCode === undefined) {
  native.writeText(2, 'Warning: Detected unsettled top-level await: nothing is left that could settle it\n');
  process.exitCode = EXIT_UNSETTLED_AWAIT;
}
require('runtime/process_events').finish();
