// Errors with Node.js's codes, made without loading its large module of them.

function coded(Type, code, message) {
  const error = new Type(message);
  error.code = code;
  return error;
}

function absent(what, advice = 'do without it') {
  return coded(Error, 'ERR_FEATURE_UNAVAILABLE_ON_PLATFORM', `${what} is absent from this sandbox's node: ${advice}`);
}

/** A function or class that can be looked for, but says that it is absent when it is used. */
function absentFunction(what, advice) {
  return function () {
    throw absent(what, advice);
  };
}

/** Each system error's name, its numbers in WASI and in Linux, and libuv's words for it. */
const SYSTEM_ERRORS = [
  ['E2BIG', 1, 7, 'argument list too long'],
  ['EACCES', 2, 13, 'permission denied'],
  ['EAGAIN', 6, 11, 'resource temporarily unavailable'],
  ['EBADF', 8, 9, 'bad file descriptor'],
  ['EBUSY', 10, 16, 'resource busy or locked'],
  ['EEXIST', 20, 17, 'file already exists'],
  ['EFBIG', 22, 27, 'file too large'],
  ['EILSEQ', 25, 84, 'illegal byte sequence'],
  ['EINTR', 27, 4, 'interrupted system call'],
  ['EINVAL', 28, 22, 'invalid argument'],
  ['EIO', 29, 5, 'i/o error'],
  ['EISDIR', 31, 21, 'illegal operation on a directory'],
  ['ELOOP', 32, 40, 'too many symbolic links encountered'],
  ['EMFILE', 33, 24, 'too many open files'],
  ['EMLINK', 34, 31, 'too many links'],
  ['ENAMETOOLONG', 37, 36, 'name too long'],
  ['ENFILE', 41, 23, 'file table overflow'],
  ['ENOBUFS', 42, 105, 'no buffer space available'],
  ['ENOENT', 44, 2, 'no such file or directory'],
  ['ENOMEM', 48, 12, 'not enough memory'],
  ['ENOSPC', 51, 28, 'no space left on device'],
  ['ENOSYS', 52, 38, 'function not implemented'],
  ['ENOTDIR', 54, 20, 'not a directory'],
  ['ENOTEMPTY', 55, 39, 'directory not empty'],
  ['ENOTSUP', 58, 95, 'operation not supported on socket'],
  ['EPERM', 63, 1, 'operation not permitted'],
  ['EPIPE', 64, 32, 'broken pipe'],
  ['EROFS', 69, 30, 'read-only file system'],
  ['ESPIPE', 70, 29, 'invalid seek'],
  ['ESRCH', 71, 3, 'no such process'],
  ['ETIMEDOUT', 73, 110, 'connection timed out'],
  ['EXDEV', 75, 18, 'cross-device link not permitted'],
].map(([code, wasiErrno, linuxErrno, text]) => ({ code, wasiErrno, errno: -linuxErrno, text }));

function systemErrorNamed(code) {
  return SYSTEM_ERRORS.find((entry) => entry.code === code);
}

/** An error as a native function throws it. */
function nativeError(code) {
  return Object.assign(new Error(code), { wasiErrno: systemErrorNamed(code).wasiErrno });
}

/** Words a native function's error as Node.js does. Any other error is returned as it is. */
function systemError(cause, syscall, path, dest) {
  if (cause?.wasiErrno === undefined) return cause;
  const known = SYSTEM_ERRORS.find((entry) => entry.wasiErrno === cause.wasiErrno);
  const { code, errno, text } = known ?? { ...systemErrorNamed('EIO'), text: cause.message };
  let message = `${code}: ${text}, ${syscall}`;
  if (path !== undefined) message += ` '${path}'`;
  if (dest !== undefined) message += ` -> '${dest}'`;
  const error = Object.assign(new Error(message), { errno, code, syscall });
  if (path !== undefined) error.path = path;
  if (dest !== undefined) error.dest = dest;
  return error;
}

module.exports = { SYSTEM_ERRORS, absent, absentFunction, coded, nativeError, systemError, systemErrorNamed };
