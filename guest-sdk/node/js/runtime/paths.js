// What the loaders need of paths and files, without the cost of loading `path` and `fs`.

const TYPE_BITS = 0o170000;
const DIRECTORY = 0o040000;

/** An absolute path without `.` or `..`. */
function resolve(path, base = undefined) {
  const whole = path.startsWith('/') ? path : `${base ?? native.cwd()}/${path}`;
  const names = [];
  for (const name of whole.split('/')) {
    if (name === '..') names.pop();
    else if (name !== '' && name !== '.') names.push(name);
  }
  return `/${names.join('/')}`;
}

function dirname(path) {
  return path.slice(0, path.lastIndexOf('/')) || '/';
}

function extname(path) {
  return /[^/](\.[^./]*)$/.exec(path)?.[1] ?? '';
}

/** A directory, and each above it. */
function ancestors(directory) {
  return directory === '/' ? ['/'] : [directory, ...ancestors(dirname(directory))];
}

/** 'file', 'directory', or nothing. */
function kindOf(path) {
  try {
    return (native.stat(path, true)[0] & TYPE_BITS) === DIRECTORY ? 'directory' : 'file';
  } catch {
    return undefined;
  }
}

function readText(path) {
  let fd;
  try {
    fd = native.open(path, 0);
    const text = native.decodeUtf8(native.readToEnd(fd));
    return text.startsWith('\ufeff') ? text.slice(1) : text;
  } catch (error) {
    throw require('runtime/errors').systemError(error, 'open', path);
  } finally {
    if (fd !== undefined) native.close(fd);
  }
}

function urlOfPath(path) {
  return `file://${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}`;
}

/** Anything but a `file:` URL is returned as it is. */
function pathOfUrl(url) {
  return url.startsWith('file://') ? decodeURIComponent(url.slice('file://'.length).replace(/[?#].*/, '')) : url;
}

module.exports = { ancestors, dirname, extname, kindOf, pathOfUrl, readText, resolve, urlOfPath };
