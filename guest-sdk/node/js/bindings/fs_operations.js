// The operations of `fs`, with the parameters that Node.js's library gives them. `bindings/fs` words their errors.

const { bytesOf, codecs } = require('bindings/codecs');
const { fs: constants } = require('bindings/constants');
const { nativeError, systemError, systemErrorNamed } = require('runtime/errors');
const { dirname, kindOf, resolve } = require('runtime/paths');

const { O_CREAT, O_EXCL, O_TRUNC, O_WRONLY, S_IFDIR, S_IFLNK, S_IFREG } = constants;
const EXECUTABLE = 0o111;
const DIRENT_TYPES = {
  [S_IFREG]: constants.UV_DIRENT_FILE,
  [S_IFDIR]: constants.UV_DIRENT_DIR,
  [S_IFLNK]: constants.UV_DIRENT_LINK,
  [constants.S_IFCHR]: constants.UV_DIRENT_CHAR,
};

/** The absolute path of each file that was opened here. Only a path leads to a file's executable bit. */
const openPaths = new Map();
/** The library reads the latest result of `stat` from here too. */
const statValues = new Float64Array(18);

function isFailure(error, ...codes) {
  return codes.some((code) => error.wasiErrno === systemErrorNamed(code).wasiErrno);
}

function encodeName(name, encoding) {
  if (!encoding || encoding === 'utf8') return name;
  const bytes = require('buffer').Buffer.from(name);
  return encoding === 'buffer' ? bytes : bytes.toString(encoding);
}

/** The sandbox keeps no owners, and of the permissions only the executable bit. */
function stats([type, device, inode, links, size, ...times], absolutePath, asBigInt) {
  let permissions = type === S_IFLNK ? 0o777 : 0o644;
  if (type === S_IFDIR || (type === S_IFREG && absolutePath && native.isExecutable(absolutePath))) permissions = 0o755;
  const blocks = Math.ceil(size / 4096) * 8;
  const values = [
    device,
    type | permissions,
    links,
    0,
    0,
    0,
    4096,
    inode,
    size,
    blocks,
    ...times,
    ...times.slice(2, 4),
  ];
  statValues.set(values);
  return asBigInt ? BigInt64Array.from(values, BigInt) : statValues.slice();
}

function statter(followsLink) {
  return (path, asBigInt, request, throwsIfMissing) => {
    try {
      return stats(native.stat(path, followsLink), resolve(path), asBigInt);
    } catch (error) {
      if (throwsIfMissing === false && isFailure(error, 'ENOENT', 'ENOTDIR')) return undefined;
      throw error;
    }
  };
}

function open(path, flags, mode) {
  const makesExecutable = flags & O_CREAT && mode & EXECUTABLE && kindOf(path) === undefined;
  const fd = native.open(path, flags);
  openPaths.set(fd, resolve(path));
  if (makesExecutable) native.setExecutable(resolve(path), true);
  return fd;
}

function close(fd) {
  native.close(fd);
  openPaths.delete(fd);
}

/** `file` is a path or a descriptor. */
function withFile(file, flags, mode, use) {
  if (typeof file === 'number') return use(file);
  const fd = open(file, flags, mode);
  try {
    return use(fd);
  } finally {
    close(fd);
  }
}

function readToEnd(fd) {
  try {
    return native.readToEnd(fd);
  } catch (error) {
    throw systemError(error, 'read');
  }
}

function positionOf(position) {
  return typeof position === 'number' || typeof position === 'bigint' ? Number(position) : -1;
}

function writeAll(fd, bytes, position) {
  for (let done = 0; done < bytes.length;) {
    done += native.write(fd, bytes.subarray(done), position < 0 ? position : position + done);
  }
  return bytes.length;
}

/** Reads or writes each buffer in turn, until one is not filled. */
function eachBuffer(transfer) {
  return (fd, buffers, position) => {
    let total = 0;
    for (const bytes of buffers.map(bytesOf)) {
      const length = transfer(fd, bytes, positionOf(position) < 0 ? -1 : positionOf(position) + total);
      total += length;
      if (length < bytes.length) break;
    }
    return total;
  };
}

/** Returns the first directory that it made. */
function makeDirectories(path) {
  const kind = kindOf(path);
  if (kind === 'directory') return undefined;
  const first = kindOf(dirname(path)) === undefined ? makeDirectories(dirname(path)) : undefined;
  native.mkdir(path);
  return first ?? path;
}

function mkdtemp(prefix, encoding) {
  const path = prefix + require('crypto').randomBytes(6).toString('base64url').replace(/[-_]/g, 'x').slice(0, 6);
  try {
    native.mkdir(path);
  } catch (error) {
    if (isFailure(error, 'EEXIST')) return mkdtemp(prefix, encoding);
    throw error;
  }
  return encodeName(path, encoding);
}

function readdir(path, encoding, withTypes) {
  const names = native.readdir(path);
  const encoded = names.map((name) => encodeName(name, encoding));
  if (!withTypes) return encoded;
  return [encoded, names.map((name) => DIRENT_TYPES[native.stat(`${path}/${name}`, false)[0]] ?? 0)];
}

function chmod(path, mode) {
  if (native.stat(path, true)[0] === S_IFREG) native.setExecutable(resolve(path), Boolean(mode & EXECUTABLE));
}

function copyFile(source, destination, mode) {
  const bytes = withFile(source, 0, 0, native.readToEnd);
  const flags = O_WRONLY | O_CREAT | O_TRUNC | (mode & constants.COPYFILE_EXCL ? O_EXCL : 0);
  withFile(destination, flags, 0, (fd) => writeAll(fd, bytes, -1));
  chmod(destination, native.isExecutable(resolve(source)) ? EXECUTABLE : 0);
}

function access(path, mode) {
  const [type] = native.stat(path, true);
  if (mode & constants.X_OK && type !== S_IFDIR && !native.isExecutable(resolve(path))) throw nativeError('EACCES');
}

const checkOpen = (fd) => void native.fstat(fd);

module.exports = {
  access,
  chmod,
  close,
  copyFile,
  mkdtemp,
  open,
  readdir,
  chown: (path) => void native.stat(path, true),
  existsSync: (path) => kindOf(path) !== undefined,
  fchmod: (fd, mode) => (openPaths.has(fd) ? chmod(openPaths.get(fd), mode) : checkOpen(fd)),
  fchown: checkOpen,
  fdatasync: checkOpen,
  fstat: (fd, asBigInt) => stats(native.fstat(fd), openPaths.get(fd), asBigInt),
  fsync: checkOpen,
  ftruncate: (fd, length) => native.truncate(fd, length),
  futimes: (fd, accessed, modified) => native.setTimesOfFile(fd, accessed, modified),
  internalModuleStat: (path) => ({ file: 0, directory: 1 })[kindOf(path)] ?? systemErrorNamed('ENOENT').errno,
  lchown: (path) => void native.stat(path, false),
  link: (existing, path) => native.link(existing, path),
  lstat: statter(false),
  lutimes: (path, accessed, modified) => native.setTimes(path, accessed, modified, false),
  mkdir: (path, mode, isRecursive) => (isRecursive ? makeDirectories(resolve(path)) : native.mkdir(path)),
  read: (fd, buffer, offset, length, position) =>
    native.read(fd, bytesOf(buffer).subarray(offset, offset + length), positionOf(position)),
  readBuffers: eachBuffer(native.read),
  readFileUtf8: (file, flags) => native.decodeUtf8(withFile(file, flags, 0, readToEnd)),
  readlink: (path, encoding) => encodeName(native.readlink(path), encoding),
  realpath: (path, encoding) => encodeName(native.realpath(path), encoding),
  rename: (from, to) => native.rename(from, to),
  rmdir: (path) => native.rmdir(path),
  stat: statter(true),
  symlink: (target, path) => native.symlink(target, path),
  unlink: (path) => native.unlink(path),
  utimes: (path, accessed, modified) => native.setTimes(path, accessed, modified, true),
  writeBuffer: (fd, buffer, offset, length, position) =>
    writeAll(
      fd,
      bytesOf(buffer)
        .subarray(offset ?? 0)
        .subarray(0, length ?? undefined),
      positionOf(position),
    ),
  writeBuffers: eachBuffer(writeAll),
  writeFileUtf8: (file, text, flags, mode) => withFile(file, flags, mode, (fd) => native.writeText(fd, text)),
  writeString: (fd, text, position, encoding) =>
    writeAll(
      fd,
      codecs[require('internal/util').normalizeEncoding(encoding) ?? 'utf8'].encode(text),
      positionOf(position),
    ),
};
Object.defineProperty(module.exports, 'statValues', { value: statValues });
