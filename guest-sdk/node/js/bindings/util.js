// What `util`, and above all `util.inspect`, asks of the engine.

const { currentFrames } = require('runtime/stacks');

const constants = {
  ALL_PROPERTIES: 0,
  ONLY_ENUMERABLE: 2,
  SKIP_SYMBOLS: 16,
  kPending: 0,
  kFulfilled: 1,
  kRejected: 2,
  kDisallowCloneAndTransfer: 0,
  kTransferable: 1,
  kCloneable: 2,
};
const { propertyIsEnumerable } = Object.prototype;
const [ITERATES_KEYS, ITERATES_ENTRIES] = [0, 2];

function getOwnNonIndexProperties(object, filter) {
  const isProxy = native.classOf(object) === 'Proxy';
  let keys = isProxy ? Reflect.ownKeys(object) : native.keysBesideElements(object);
  keys = keys.filter((key) => typeof key === 'symbol' || key !== String(key >>> 0));
  if (filter & constants.ONLY_ENUMERABLE) keys = keys.filter((key) => propertyIsEnumerable.call(object, key));
  const names = keys.filter((key) => typeof key === 'string');
  return filter & constants.SKIP_SYMBOLS ? names : [...names, ...keys.filter((key) => typeof key === 'symbol')];
}

function getProxyDetails(value, withHandler = true) {
  if (native.classOf(value) !== 'Proxy') return undefined;
  let parts = [null, null];
  try {
    parts = native.proxyParts(value);
  } catch {
    // It has been revoked.
  }
  return withHandler ? parts : parts[0];
}

/** What an iterator has yet to yield. The entries of a weak collection cannot be seen. */
function previewEntries(value, saysIfPairs) {
  if (!native.classOf(value).endsWith(' Iterator')) return [];
  const [kind, ...pairs] = native.previewIterator(value);
  const isPairs = kind === ITERATES_ENTRIES;
  const entries = isPairs ? pairs : pairs.filter((item, index) => index % 2 === (kind === ITERATES_KEYS ? 0 : 1));
  return saysIfPairs ? [entries, isPairs] : entries;
}

function defineLazyProperties(target, id, keys, enumerable = true) {
  const { defineLazily } = require('runtime/globals');
  for (const key of keys) defineLazily(target, key, () => require(id)[key], enumerable);
}

/** The variables of a `.env` file. */
function parseEnv(text) {
  const assignment = /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:(['"`])([^]*?)\2|([^#\n]*))/gm;
  const variables = {};
  for (const [, name, quote, quoted, bare] of text.replaceAll('\r', '').matchAll(assignment)) {
    variables[name] = quote === '"' ? quoted.replaceAll('\\n', '\n') : (quoted ?? bare.trim());
  }
  return variables;
}

function callers() {
  return currentFrames(16).filter(({ file }) => !file.startsWith('node:'));
}

module.exports = {
  constants,
  defineLazyProperties,
  getOwnNonIndexProperties,
  getProxyDetails,
  parseEnv,
  previewEntries,
  privateSymbols: new Proxy({}, { get: (symbols, name) => (symbols[name] ??= native.privateSymbol(name)) }),
  getConstructorName: native.classOf,
  getPromiseDetails: (promise) => [native.promiseState(promise), native.promiseResult(promise)],
  getCallerLocation: () => callers().map(({ line, column, file }) => [line, column, file])[0],
  getCallSites: (count) =>
    callers()
      .slice(0, count)
      .map(({ name, file, line, column }) => ({
        functionName: name ?? '',
        scriptName: file,
        lineNumber: line,
        column,
      })),
  isInsideNodeModules: () => callers().some(({ file }) => file.includes('/node_modules/')),
  isConstructor: (value) => typeof value === 'function' && 'prototype' in value,
  sleep: (milliseconds) => native.poll([], [], milliseconds),
};
