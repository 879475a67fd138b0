// What becomes of an exception or a rejection that nothing caught.

const process = require('process');
const loop = require('runtime/loop');
const { coded } = require('runtime/errors');
const { emitIfHeard, finish } = require('runtime/process_events');
const { pathOfUrl, readText } = require('runtime/paths');
const { framesOf } = require('runtime/stacks');

const EXIT_IN_HANDLER = 7;
const MAX_QUOTED_LINE = 300;

/** What to do about a name that is not defined. Defining absent ones would mislead code that looks for them. */
const HINTS = [
  [
    /^(require|module|exports|__dirname|__filename)$/,
    'this is an ES module; use import and import.meta, or name it .cjs',
  ],
  [/^(describe|it|test|expect)$/, 'import the test functions from node:test, and check with node:assert'],
  [/^WebAssembly$/, "this sandbox's node has no WebAssembly; run the module as a command, with child_process"],
  [/^(Blob|File|\w+Stream)$/, "this sandbox's node has no web streams or blobs; use node:stream and Buffer"],
  [/^(MessageChannel|BroadcastChannel)$/, "this sandbox's node has no channels for messages; use an EventEmitter"],
  [/^(FormData|Headers|Request|Response|WebSocket)$/, "this sandbox's node has no network, nor the classes for one"],
];

function isError(value) {
  return native.classOf(value) === 'Error' || value instanceof Error;
}

/** The line of the program at which an error arose, with its frame. It is nothing if the file cannot be read. */
function sourceOf(error) {
  const frame = framesOf(error).find(({ file }) => !file.startsWith('node:'));
  try {
    return { ...frame, text: readText(pathOfUrl(frame.file)).split(/\r?\n/)[frame.line - 1] ?? '' };
  } catch {
    return undefined;
  }
}

function quotation(error) {
  const source = sourceOf(error);
  if (!source?.text || source.text.length > MAX_QUOTED_LINE) return '';
  // TypeScript keeps its lines when the types are removed, but not its columns.
  const before = /\.[cm]?ts$/.test(source.file) ? /^\s*/.exec(source.text)[0] : source.text.slice(0, source.column - 1);
  return `${source.file}:${source.line}\n${source.text}\n${before.replace(/[^\t]/g, ' ')}^\n\n`;
}

function hint(error) {
  const name = error instanceof ReferenceError && /^(\w+) is not defined$/.exec(error.message)?.[1];
  const found = name && HINTS.find(([names]) => names.test(name));
  return found ? `\nhint: ${found[1]}` : '';
}

function describe(value) {
  try {
    const text = typeof value === 'string' ? value : require('internal/util/inspect').inspect(value, { depth: 5 });
    if (!isError(value)) return `Uncaught ${text}`;
    // `inspect` puts an error without frames in brackets.
    return quotation(value) + text.replace(`[${value.stack}]`, () => value.stack) + hint(value);
  } catch {
    return isError(value) ? `${value.stack}` : 'Uncaught exception, which cannot be printed';
  }
}

function print(value) {
  native.writeText(2, `${describe(value)}\n\nNode.js ${process.version}\n`);
}

function exception(error, origin) {
  try {
    emitIfHeard('uncaughtExceptionMonitor', error, origin);
    if (emitIfHeard('uncaughtException', error, origin)) {
      loop.leaveContexts?.();
      return;
    }
  } catch (second) {
    print(second);
    native.exit(EXIT_IN_HANDLER);
  }
  print(error);
  process.exitCode = 1;
  finish();
}

function rejection(reason, promise) {
  if (emitIfHeard('unhandledRejection', reason, promise)) return;
  if (!isError(reason)) {
    const text = require('internal/util/inspect').inspect(reason);
    reason = coded(Error, 'ERR_UNHANDLED_REJECTION', `A promise was rejected with ${text}, and nothing handled it.`);
    reason.name = 'UnhandledPromiseRejection';
  }
  exception(reason, 'unhandledRejection');
}

module.exports = { exception, rejection, sourceOf };
