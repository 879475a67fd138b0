// What Node.js's modules get in place of those that need V8, a network or its own start-up. Users never see these.

const nothing = () => {};
const absent = (what, advice) => require('runtime/errors').absentFunction(what, advice);
const noWatching = () => absent('Watching files', 'compare the results of fs.stat');

/** The call of `assert` that failed, for its message. */
function failedCall(error) {
  const source = require('runtime/uncaught').sourceOf(error);
  if (!source) return undefined;
  const calls = [...source.text.matchAll(/([\w$]+\.)*\b(assert|ok|strict)\s*\(/g)];
  const call = calls.findLast(({ index }) => index < source.column) ?? calls[0];
  if (!call) return source.text.trim();
  const rest = source.text.slice(call.index);
  let depth = 0;
  for (const { 0: token, index } of rest.matchAll(/(['"`])(\\.|.)*?\1|[()]/g)) {
    if (token === '(') depth++;
    if (token === ')' && --depth === 0) return rest.slice(0, index + 1);
  }
  return rest;
}

/** The tests' results pass from child to parent in QuickJS's format, behind the header of V8's. */
function serialization() {
  const { Buffer } = require('buffer');
  const { structuredClone } = require('runtime/structured_clone');
  const HEADER = Uint8Array.of(0xff, 0x0f);
  const serialize = (value) => Buffer.from(native.serialize(structuredClone(value)));

  class DefaultSerializer {
    #parts = [];
    writeHeader = () => this.#parts.push(HEADER);
    writeRawBytes = (bytes) => this.#parts.push(bytes);
    writeValue = (value) => this.#parts.push(serialize(value));
    releaseBuffer = () => Buffer.concat(this.#parts.splice(0));
  }

  function DefaultDeserializer(bytes) {
    return { readHeader: nothing, readValue: () => native.deserialize(bytes.subarray(HEADER.length)) };
  }

  return { DefaultDeserializer, DefaultSerializer, serialize, deserialize: native.deserialize };
}

/** The end of a pipe to a child. Without a descriptor, the child did not start. */
function Socket({ handle, readable }) {
  const { InputStream, PipeWriter } = require('runtime/stdio');
  if (handle?.fd !== undefined) return readable ? new InputStream(handle.fd) : new PipeWriter(handle.fd);
  const { Readable, Writable } = require('stream');
  return readable ? Readable.from([]) : new Writable({ write: (chunk, encoding, done) => done() });
}

module.exports = {
  '__proto__': null,
  'dgram': () => ({}),
  'worker_threads': () => ({}),
  'net': () => ({ Socket }),
  'v8': serialization,
  // This is asked only for pristine copies of the built-in classes.
  'vm': () => ({ runInNewContext: (code) => native.runScript(code, 'node:runtime/vm') }),
  'internal/blob': () => ({ isBlob: () => false, Blob: absent('Blob', 'use Buffer') }),
  'internal/bootstrap/realm': () => ({ BuiltinModule: { exists: () => true } }),
  'internal/console/global': () => require('console'),
  'internal/dgram': () => ({}),
  'internal/errors/error_source': () => ({ getErrorSourceExpression: failedCall }),
  'internal/fs/recursive_watch': () => ({ FSWatcher: noWatching() }),
  'internal/modules/cjs/loader': () => ({ Module: require('module') }),
  'internal/modules/esm/loader': () => ({
    getOrInitializeCascadedLoader: () => ({ import: require('runtime/es_modules').importFromHere }),
  }),
  'internal/options': () => ({ getOptionValue: (name) => require('runtime/options').values[name] }),
  'internal/process/per_thread': () => ({ platform: 'linux' }),
  'internal/process/permission': () => ({ isEnabled: () => false }),
  'internal/process/pre_execution': () => ({ prepareMainThreadExecution: nothing, markBootstrapComplete: nothing }),
  'internal/process/task_queues': () => ({ queueMicrotask: require('runtime/loop').queueMicrotask }),
  'internal/source_map/source_map_cache': () => ({ findSourceMap: nothing }),
  'internal/util/inspector': () => ({ isUsingInspector: () => false, isInspectorMessage: () => false }),
  'internal/watch_mode/files_watcher': () => ({ FilesWatcher: noWatching() }),
};
