// Streams over descriptors: the standard ones, and the pipes to a child.

const { Buffer } = require('buffer');
const { Readable, Writable } = require('stream');
const { systemError } = require('runtime/errors');
const loop = require('runtime/loop');

const CHUNK_BYTES = 64 * 1024;
/** A pipe that is ready takes this much without making its writer wait. */
const ATOMIC_PIPE_BYTES = 4096;

class InputStream extends Readable {
  #watcher;

  constructor(fd, options) {
    super(options);
    this.fd = fd;
    this.#watcher = { fd, isWriter: false, isReferenced: true, onReady: loop.withContext(() => this.#readChunk()) };
    // A paused stream must not keep the process alive.
    this.on('pause', () => loop.watchers.delete(this.#watcher));
    this.on('resume', () => this._readableState.reading && this._read());
  }

  #readChunk() {
    loop.watchers.delete(this.#watcher);
    const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
    let length;
    try {
      length = native.read(this.fd, chunk, -1);
    } catch (error) {
      this.destroy(systemError(error, 'read'));
      return;
    }
    this.push(length === 0 ? null : Buffer.from(chunk.subarray(0, length)));
  }

  _read() {
    if (!this.destroyed) loop.watchers.add(this.#watcher);
  }

  _destroy(error, done) {
    loop.watchers.delete(this.#watcher);
    if (this.fd > 2) native.close(this.fd);
    done(error);
  }

  ref() {
    this.#watcher.isReferenced = true;
    return this;
  }

  unref() {
    this.#watcher.isReferenced = false;
    return this;
  }
}

/** Writes to a child without waiting, since the child may itself be waiting for us to read. */
class PipeWriter extends Writable {
  #watcher;

  constructor(fd) {
    super();
    this.fd = fd;
  }

  _write(chunk, encoding, done) {
    const onReady = () => {
      let failure;
      try {
        chunk = chunk.subarray(native.write(this.fd, chunk.subarray(0, ATOMIC_PIPE_BYTES), -1));
        if (chunk.length > 0) return;
      } catch (error) {
        failure = systemError(error, 'write');
      }
      loop.watchers.delete(this.#watcher);
      done(failure);
    };
    this.#watcher = { fd: this.fd, isWriter: true, isReferenced: true, onReady };
    loop.watchers.add(this.#watcher);
  }

  _destroy(error, done) {
    loop.watchers.delete(this.#watcher);
    native.close(this.fd);
    done(error);
  }
}

/** Writes at once, so `process.exit` loses nothing. */
class OutputStream extends Writable {
  constructor(fd) {
    super();
    this.fd = fd;
    this._isStdio = true;
  }

  write(chunk, encoding, callback) {
    const isPlainText = typeof chunk === 'string' && encoding === undefined && callback === undefined;
    if (!isPlainText || this.writableCorked || this.writableEnded) return super.write(chunk, encoding, callback);
    native.writeText(this.fd, chunk);
    return true;
  }

  _write(chunk, encoding, done) {
    try {
      while (chunk.length > 0) chunk = chunk.subarray(native.write(this.fd, chunk, -1));
    } catch (error) {
      done(systemError(error, 'write'));
      return;
    }
    done();
  }

  // As in Node.js, the standard outputs cannot be closed.
  _destroy(error, done) {
    done(error);
    this._undestroy();
  }
}

require('runtime/state').areStreamsInUse = true;

module.exports = {
  InputStream,
  OutputStream,
  PipeWriter,
  ATOMIC_PIPE_BYTES,
  stdin: new InputStream(0),
  stdout: new OutputStream(1),
  stderr: new OutputStream(2),
};
