// The native half of `fs`. Every operation is done at once; an asynchronous one reports on the loop's next turn.

const operations = require('bindings/fs_operations');
const { absentFunction, systemError } = require('runtime/errors');
const loop = require('runtime/loop');

const kUsePromises = Symbol('kUsePromises');

class FSReqCallback {}

/** The system call that an error names, where that is not the operation's own name. */
const SYSCALLS = {
  copyFile: 'copyfile',
  futimes: 'futime',
  lutimes: 'lutime',
  openFileHandle: 'open',
  readBuffers: 'read',
  readFileUtf8: 'open',
  readdir: 'scandir',
  utimes: 'utime',
  writeBuffer: 'write',
  writeBuffers: 'write',
  writeFileUtf8: 'open',
  writeString: 'write',
};
const WITH_TWO_PATHS = ['copyFile', 'link', 'rename', 'symlink'];
const ON_DESCRIPTOR = /^(close|f\w+|read|readBuffers|write(Buffers?|String))$/;

function perform(name, operation, args) {
  const takesDescriptor = ON_DESCRIPTOR.test(name) || (name.endsWith('FileUtf8') && typeof args[0] === 'number');
  const pathCount = WITH_TWO_PATHS.includes(name) ? 2 : Number(!takesDescriptor);
  // A path may come as a Buffer.
  const paths = args.slice(0, pathCount).map((path) => (ArrayBuffer.isView(path) ? native.decodeUtf8(path) : path));
  if (takesDescriptor) require('internal/fs/utils').getValidatedFd(args[0]);
  try {
    return operation(...paths, ...args.slice(pathCount));
  } catch (error) {
    throw systemError(error, SYSCALLS[name] ?? name, ...paths);
  }
}

/** Calls `run`, and reports as the library's argument asks: through a request, by a promise, or else at once. */
function report(request, run) {
  if (request === undefined) return run();
  let outcome;
  try {
    const result = run();
    outcome = result === undefined ? [null] : [null, result];
  } catch (error) {
    if (error.syscall === undefined && request !== kUsePromises) throw error;
    outcome = [error];
  }
  if (request !== kUsePromises) return loop.complete(() => request.oncomplete(...outcome));
  return new Promise((resolve, reject) => loop.complete(() => (outcome[0] ? reject(outcome[0]) : resolve(outcome[1]))));
}

function bind(name, operation) {
  return (...args) => {
    const request = args.find((arg) => arg === kUsePromises || arg instanceof FSReqCallback);
    return report(request, () =>
      perform(
        name,
        operation,
        args.map((arg) => (arg === request ? undefined : arg)),
      ),
    );
  };
}

for (const [name, operation] of Object.entries(operations)) exports[name] = bind(name, operation);

exports.openFileHandle = bind('openFileHandle', (path, flags, mode) => {
  const fd = operations.open(path, flags, mode);
  return { fd, close: () => exports.close(fd, kUsePromises), getAsyncId: () => 0 };
});

function openDirectory(path) {
  const [names, types] = operations.readdir(path, 'utf8', true);
  // The library wants each name followed by its type, and then null.
  let entries = names.length > 0 ? names.flatMap((name, index) => [name, types[index]]) : null;
  const take = () => {
    const taken = entries;
    entries = null;
    return taken;
  };
  return { read: (encoding, count, request) => report(request, take), close: (request) => report(request, () => {}) };
}

exports.directories = { opendir: bind('opendir', openDirectory), opendirSync: bind('opendir', openDirectory) };

exports.cpSyncCheckPaths = (source, destination, dereferences, isRecursive) => {
  const fs = require('fs');
  const { coded } = require('runtime/errors');
  const { dirname, resolve } = require('runtime/paths');
  const isDirectory = (dereferences ? fs.statSync : fs.lstatSync)(source).isDirectory();
  if (`${resolve(destination)}/`.startsWith(`${resolve(source)}/`)) {
    throw coded(Error, 'ERR_FS_CP_EINVAL', `Cannot copy ${source} to itself or into itself, as ${destination}`);
  }
  if (isDirectory && !isRecursive) {
    throw coded(Error, 'ERR_FS_EISDIR', `Recursive option not enabled, cannot copy a directory: ${source}`);
  }
  fs.mkdirSync(dirname(resolve(destination)), { recursive: true });
};

exports.cpSyncOverrideFile = (source, destination, mode, preserveTimestamps) => {
  exports.unlink(destination);
  require('fs').cpSync(source, destination, { mode, preserveTimestamps, dereference: true });
};

// With a filter, the library walks the directory itself.
exports.cpSyncCopyDir = (
  source,
  destination,
  force,
  dereference,
  errorOnExist,
  verbatimSymlinks,
  preserveTimestamps,
) => {
  const options = { force, dereference, errorOnExist, verbatimSymlinks, preserveTimestamps };
  require('fs').cpSync(source, destination, { ...options, recursive: true, filter: () => true });
};

exports.FSReqCallback = FSReqCallback;
exports.kUsePromises = kUsePromises;
exports.kFsStatsFieldsNumber = 18;
exports.statValues = operations.statValues;
exports.StatWatcher = absentFunction('Watching files', 'compare the results of fs.stat');
exports.statfs = absentFunction('fs.statfs', 'run df');
