// ES modules. QuickJS links and runs them, and asks these hooks what a name means. A module's name is its URL.

const Module = require('module');
const paths = require('runtime/paths');
const resolver = require('runtime/resolver');
const sources = require('runtime/sources');

/** The library's own modules have the names that start with `node:`. */
const BUILTIN = 'builtin:';
const EMPTY = 'empty:';
const [PENDING, REJECTED] = [0, 2];

/** What is added to `import.meta` of the modules that are written here, by their names. */
const extraMeta = new Map();
let mainUrl;
let entryCount = 0;
let isOnlyChecking = false;

function resolveUrl(specifier, parentName) {
  if (/^(data|https?):/.test(specifier)) throw require('runtime/errors').absent('Importing a URL', 'import a file');
  const parent = paths.resolve(paths.pathOfUrl(parentName));
  const [, name, suffix] = /^(#?[^?#]*)(.*)$/s.exec(specifier);
  const isUrl = /^(file:|\/|\.)/.test(name);
  const found = resolver.find(isUrl ? decodeURIComponent(name.replace(/^file:\/\//, '')) : name, parent, 'import');
  return found.startsWith('node:') ? found : paths.urlOfPath(found) + suffix;
}

native.hooks.resolveImport = (specifier, parentName) => {
  return isOnlyChecking ? EMPTY : resolveUrl(specifier, parentName).replace(/^node:/, BUILTIN);
};

/** The source of a module that exports what `load` returns as its default, and some of its properties by name. */
function facade(url, names, load, defaultOf = (value) => value) {
  const pick = (value, name) => {
    try {
      return value[name];
    } catch {
      // The getter of an absent feature must not keep the rest from being imported.
      return undefined;
    }
  };
  extraMeta.set(url, { defaultOf, load, pick });
  let source = 'const value = import.meta.load(); export default import.meta.defaultOf(value);';
  for (const [index, name] of [...new Set(names)].entries()) {
    if (name === 'default') continue;
    const quoted = JSON.stringify(name);
    source += `const v${index} = import.meta.pick(value, ${quoted}); export { v${index} as ${quoted} };`;
  }
  return source;
}

/** Imports are linked before anything runs, so a CommonJS module's names are read from its text, as Node.js does. */
function exportedNames(code, filename, seen = new Set([filename])) {
  let found;
  try {
    found = require('internal/deps/cjs-module-lexer/lexer').parse(code);
  } catch {
    return [];
  }
  const names = [...found.exports];
  for (const specifier of found.reexports) {
    try {
      const other = resolver.find(specifier, filename, 'require');
      if (!seen.has(other)) names.push(...exportedNames(paths.readText(other), other, seen.add(other)));
    } catch {
      // If it matters, running the module reports it.
    }
  }
  return names;
}

native.hooks.sourceOfModule = (url) => {
  if (url === EMPTY) return '';
  if (url.startsWith(BUILTIN)) {
    const builtin = require(url.slice(BUILTIN.length));
    return facade(url, Object.keys(builtin), () => builtin);
  }
  const filename = paths.pathOfUrl(url);
  if (filename.endsWith('.json')) return facade(url, [], () => Module._load(filename));
  const prepared = sources.prepareFile(filename);
  if (prepared.format === 'module') return prepared.code;
  if (!(filename in Module._cache)) sources.handedOver.set(filename, prepared);
  // TypeScript that was made CommonJS here keeps its default export.
  const defaultOf = (value) => (resolver.TYPESCRIPT.test(filename) && value?.__esModule ? value.default : value);
  return facade(url, exportedNames(prepared.code, filename), () => Module._load(filename), defaultOf);
};

native.hooks.fillImportMeta = (meta, url) => {
  const filename = paths.pathOfUrl(url);
  const resolve = (specifier) => {
    return /^[./]/.test(specifier) ? native.parseUrl(specifier, url) : resolveUrl(specifier, url);
  };
  Object.assign(meta, { dirname: paths.dirname(filename), filename, main: url === mainUrl, resolve, url });
  Object.assign(meta, extraMeta.get(url));
};

/** Starts a file's module, and returns the promise of its end. Its namespace is given to `receive`. */
function start(filename, receive) {
  const name = `node:entry/${entryCount++}`;
  extraMeta.set(name, { receive });
  const url = JSON.stringify(paths.urlOfPath(filename));
  return native.runModule(`import * as namespace from ${url}; import.meta.receive(namespace);`, name);
}

exports.runMain = (filename) => {
  mainUrl = paths.urlOfPath(filename);
  return start(filename, () => {});
};

exports.runSource = (code, filename) => native.runModule(code, paths.urlOfPath(filename));

exports.importFromHere = (specifier) => import(resolveUrl(`${specifier}`, '[import]'));

exports.requireModule = (filename) => {
  let namespace;
  const evaluation = start(filename, (received) => (namespace = received));
  const state = native.promiseState(evaluation);
  if (state === REJECTED) {
    evaluation.catch(() => {});
    throw native.promiseResult(evaluation);
  }
  if (state === PENDING) {
    const message = `require() cannot load ${filename}, which has a top-level await. Use import() instead.`;
    throw require('runtime/errors').coded(Error, 'ERR_REQUIRE_ASYNC_MODULE', message);
  }
  if ('module.exports' in namespace) return namespace['module.exports'];
  if (!('default' in namespace) || '__esModule' in namespace) return namespace;
  // Compiled code looks for this mark before it takes `default`.
  const marked = { __proto__: null, __esModule: true };
  for (const name of Object.keys(namespace))
    Object.defineProperty(marked, name, { get: () => namespace[name], enumerable: true });
  return marked;
};

/** Throws if the syntax is wrong. It reads none of the modules that the code imports. */
exports.check = (code, filename) => {
  isOnlyChecking = true;
  try {
    native.checkModule(code, paths.urlOfPath(filename));
  } finally {
    isOnlyChecking = false;
  }
};
