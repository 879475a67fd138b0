// structuredClone.

const { coded } = require('runtime/errors');

const ERROR_TYPES = { __proto__: null, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };
const BOXED = ['BigInt', 'Boolean', 'Number', 'String'];

function refusal(value) {
  const name = typeof value === 'object' ? `#<${value.constructor?.name ?? 'Object'}>` : String(value);
  return new DOMException(`${name} could not be cloned.`, 'DataCloneError');
}

/** A copy without the values that it contains, which may lead back to it. */
function emptyCopy(value, kind, copies) {
  if (kind === 'Object' || kind === 'Arguments') return {};
  if (kind === 'Array') return new Array(value.length);
  if (kind === 'Map' || kind === 'Set') return new globalThis[kind]();
  if (kind === 'Date') return new Date(value.getTime());
  if (kind === 'RegExp') return new RegExp(value.source, value.flags);
  if (kind === 'ArrayBuffer') return value.slice(0);
  if (kind === 'SharedArrayBuffer') return value;
  if (kind === 'Error')
    return Object.assign(new (ERROR_TYPES[value.name] ?? Error)(value.message), { stack: value.stack });
  if (BOXED.includes(kind)) return Object(value.valueOf());
  if (!ArrayBuffer.isView(value)) throw refusal(value);
  return new globalThis[kind](clone(value.buffer, copies), value.byteOffset, value.length ?? value.byteLength);
}

function clone(value, copies) {
  if (typeof value === 'function' || typeof value === 'symbol') throw refusal(value);
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const kind = value === require('process').env ? 'Object' : native.classOf(value);
  const copy = emptyCopy(value, kind, copies);
  copies.set(value, copy);
  if (kind === 'Map') {
    for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
  } else if (kind === 'Set') {
    for (const item of value) copy.add(clone(item, copies));
  } else if (kind === 'Error' && Object.hasOwn(value, 'cause')) {
    Object.defineProperty(copy, 'cause', { value: clone(value.cause, copies), writable: true, configurable: true });
  } else if (kind === 'Object' || kind === 'Array' || kind === 'Arguments') {
    for (const key of Object.keys(value)) {
      // Assigning to this key would change the copy's prototype.
      if (key === '__proto__')
        Object.defineProperty(copy, key, { writable: true, enumerable: true, configurable: true });
      copy[key] = clone(value[key], copies);
    }
  }
  return copy;
}

exports.structuredClone = function structuredClone(value, options) {
  if (arguments.length === 0) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The value argument must be specified');
  const copies = new Map();
  const copy = clone(value, copies);
  for (const buffer of options?.transfer ?? []) buffer.transfer();
  return copy;
};
