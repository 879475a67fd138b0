// The global names. Most load their module when they are first read.

const loop = require('runtime/loop');

function defineLazily(target, name, make, enumerable = false) {
  const set = (value) => Object.defineProperty(target, name, { value, enumerable, writable: true, configurable: true });
  const get = () => {
    const value = make();
    // A frozen object keeps the getter.
    if (Object.getOwnPropertyDescriptor(target, name)?.configurable) set(value);
    return value;
  };
  Object.defineProperty(target, name, { get, set, enumerable, configurable: true });
}
exports.defineLazily = defineLazily;

function defineFrom(load, names) {
  for (const name of names) defineLazily(globalThis, name, () => load()[name]);
}

globalThis.global = globalThis;
Object.defineProperty(globalThis, 'process', { value: require('process'), writable: true, configurable: true });
Object.defineProperty(globalThis, 'console', { value: require('console'), writable: true, configurable: true });
globalThis.queueMicrotask = loop.queueMicrotask;

defineFrom(() => require('timers'), ['setTimeout', 'setInterval', 'setImmediate']);
defineFrom(() => require('timers'), ['clearTimeout', 'clearInterval', 'clearImmediate']);
defineFrom(() => require('buffer'), ['Buffer']);
defineFrom(() => require('internal/url'), ['URL', 'URLSearchParams']);
defineFrom(() => require('internal/encoding'), ['TextEncoder', 'TextDecoder']);
defineFrom(() => require('internal/abort_controller'), ['AbortController', 'AbortSignal']);
defineFrom(() => require('internal/event_target'), ['Event', 'EventTarget', 'CustomEvent']);
defineFrom(() => require('perf_hooks'), ['performance', 'PerformanceObserver']);
defineFrom(() => require('runtime/structured_clone'), ['structuredClone']);
defineFrom(() => require('runtime/atomics'), ['Atomics']);
defineFrom(() => require('runtime/locale'), ['Intl']);
defineFrom(() => require('runtime/dom_exception'), ['DOMException']);
defineLazily(globalThis, 'crypto', () => require('crypto').webcrypto);
globalThis.fetch = async function fetch() {
  throw require('runtime/errors').absent('fetch', require('runtime/builtin_names').absent.http);
};

// QuickJS has these, but they ignore the locale and the options, so their results would differ unnoticed.
let loadedLocale;
const locale = () => (loadedLocale ??= require('runtime/locale'));
String.prototype.localeCompare = function localeCompare(other, locales, options) {
  return locale().compare(`${this}`, `${other}`, locales, options);
};
for (const { prototype } of [Number, BigInt]) {
  const value = function toLocaleString(locales, options) {
    return locale().formatNumber(this.valueOf(), locales, options);
  };
  Object.defineProperty(prototype, 'toLocaleString', { value, writable: true, configurable: true });
}
for (const method of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']) {
  Date.prototype[method] = function (locales, options) {
    return locale().formatDate(this, method, locales, options);
  };
}
for (const method of ['toString', 'toTimeString']) {
  const original = Date.prototype[method];
  Date.prototype[method] = function () {
    return original.call(this).replace('GMT+0000', '$& (Coordinated Universal Time)');
  };
}
