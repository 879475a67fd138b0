// Gives errors the `stack` that they have in Node.js. QuickJS's own has neither the name nor the message.

const rawStack = Object.getOwnPropertyDescriptor(Error.prototype, 'stack').get;
const { captureStackTrace } = Error;
const errorToString = Error.prototype.toString;

const FRAME = /^ {4}at (?:(.*?) \()?(?:(.*):(\d+):(\d+)|native|missing)\)?$/;
/** Frames in these tell a user nothing. */
const HIDDEN_FILE = /^node:(.*\/|async_hooks$|console$|module$)/;

/** For each script, the length of what was put before its first line. */
const prefixLengths = new Map();
/** QuickJS's text, for each object that was given to `Error.captureStackTrace`. */
const captured = new WeakMap();
const formatted = new WeakMap();

/** The frames of an error that lie in JavaScript, as `{name, file, line, column}`. */
function framesOf(error) {
  const frames = [];
  for (const text of (captured.get(error) ?? rawStack.call(error) ?? '').split('\n')) {
    const [, name, file, line, column] = FRAME.exec(text) ?? [];
    if (file === undefined || HIDDEN_FILE.test(file)) continue;
    const shift = line === '1' ? (prefixLengths.get(file) ?? 0) : 0;
    const isNamed = name !== undefined && name !== '<anonymous>' && name !== '<eval>';
    frames.push({ name: isNamed ? name : null, file, line: Number(line), column: Math.max(column - shift, 1) });
  }
  return frames;
}

/** The frames of the present call, whatever `Error.stackTraceLimit` is. */
function currentFrames(limit) {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = limit;
  const error = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return framesOf(error);
}

function frameToString({ name, file, line, column }) {
  return name ? `${name} (${file}:${line}:${column})` : `${file}:${line}:${column}`;
}

/** As V8 gives it to `Error.prepareStackTrace`. */
function callSite(frame) {
  const site = {
    getFileName: () => frame.file,
    getScriptNameOrSourceURL: () => frame.file,
    getFunctionName: () => frame.name,
    getLineNumber: () => frame.line,
    getColumnNumber: () => frame.column,
    toString: () => frameToString(frame),
  };
  for (const name of ['getThis', 'getFunction', 'getEvalOrigin']) site[name] = () => undefined;
  for (const name of ['getTypeName', 'getMethodName']) site[name] = () => null;
  for (const name of ['isNative', 'isEval', 'isConstructor', 'isAsync', 'isToplevel']) site[name] = () => false;
  return site;
}

function heading(error) {
  const isFromNode = typeof error.code === 'string' && require('internal/errors').kIsNodeError in error;
  return isFromNode ? `${error.name} [${error.code}]: ${error.message}` : errorToString.call(error);
}

function stackOf(error) {
  if (formatted.has(error)) return formatted.get(error);
  const frames = framesOf(error);
  // The getter of a message, or the user's formatter, may itself ask for the stack.
  formatted.set(error, undefined);
  if (typeof Error.prepareStackTrace === 'function') {
    formatted.set(error, Error.prepareStackTrace(error, frames.map(callSite)));
  } else {
    formatted.set(error, [heading(error), ...frames.map(frameToString)].join('\n    at '));
  }
  return formatted.get(error);
}

// As in Node.js, the text is made when it is first read.
const stackProperty = {
  configurable: true,
  get() {
    for (let holder = this; holder !== null; holder = Object.getPrototypeOf(holder)) {
      if (captured.has(holder) || native.classOf(holder) === 'Error') return stackOf(holder);
    }
    return undefined;
  },
  set(value) {
    Object.defineProperty(this, 'stack', { value, writable: true, configurable: true });
  },
};

Object.defineProperty(Error.prototype, 'stack', stackProperty);
Object.defineProperty(Error, 'prepareStackTrace', { value: undefined, writable: true, configurable: true });
Object.defineProperty(Error, 'captureStackTrace', {
  value: function capture(target, above) {
    const holder = {};
    captureStackTrace(holder, typeof above === 'function' ? above : capture);
    Object.defineProperty(target, 'stack', stackProperty);
    captured.set(target, holder.stack);
    formatted.delete(target);
  },
});

/** Makes a place in a file the only frame of an error. */
function locate(error, file, line, column) {
  captured.set(error, `    at ${file}:${line}:${column}`);
  return error;
}

module.exports = { currentFrames, framesOf, locate, prefixLengths };
