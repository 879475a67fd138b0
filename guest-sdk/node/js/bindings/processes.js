// The native half of `child_process`.

const { Buffer } = require('buffer');
const { os, fs } = require('bindings/constants');
const { absent, nativeError, systemError, systemErrorNamed } = require('runtime/errors');
const loop = require('runtime/loop');
const { kindOf, resolve } = require('runtime/paths');
const { catchSignal } = require('runtime/process_events');
const { ATOMIC_PIPE_BYTES } = require('runtime/stdio');

const constants = { SOCKET: 0, IPC: 1 };

/** Our end of a pipe to a child. It gets its descriptor when the child starts. */
class Pipe {
  fd;

  constructor(kind) {
    if (kind === constants.IPC)
      throw absent('A channel for messages, as fork makes,', 'use spawn, with stdin and stdout');
  }

  close() {}
}

/** The number that Node.js has for a native function's error. */
function errnoOf(error) {
  if (error.wasiErrno === undefined) throw error;
  return systemError(error).errno;
}

function signalName(number) {
  return Object.keys(os.signals).find((name) => os.signals[name] === number) ?? null;
}

function findProgram(file, variables, cwd) {
  const searchPath = variables.find((variable) => variable.startsWith('PATH='))?.slice('PATH='.length) ?? '/usr/bin';
  const candidates = file.includes('/') ? [file] : searchPath.split(':').map((folder) => `${folder || '.'}/${file}`);
  const path = candidates.map((candidate) => resolve(candidate, cwd)).find((it) => kindOf(it) === 'file');
  if (path === undefined || kindOf(cwd) !== 'directory') throw nativeError('ENOENT');
  return path;
}

/** Returns the child's id, and for each of its descriptors our end of the pipe, if it is one. */
function start({ file, args, envPairs = [], cwd, stdio }) {
  const directory = resolve(cwd || '.');
  const path = findProgram(file, envPairs, directory);
  // A child's end interrupts our waiting, and a write to a child that has ended fails instead of ending us.
  catchSignal('SIGCHLD', true);
  catchSignal('SIGPIPE', true);
  const [theirs, ours, toClose] = [[], [], []];
  try {
    for (const [number, { type, fd }] of stdio.entries()) {
      if (type === 'inherit' || type === 'fd') {
        theirs[number] = fd;
        continue;
      }
      if (type === 'ignore') theirs[number] = native.open('/dev/null', fs.O_RDWR);
      else if (number === 0) [theirs[number], ours[number]] = native.pipe();
      else [ours[number], theirs[number]] = native.pipe();
      toClose.push(theirs[number]);
    }
    const variables = [...envPairs.filter((variable) => !variable.startsWith('PWD=')), `PWD=${directory}`];
    return { id: native.spawn(path, args.map(String), variables, directory, theirs), ours };
  } catch (error) {
    toClose.push(...ours.flat());
    throw error;
  } finally {
    for (const fd of toClose) native.close(fd);
  }
}

class Process {
  pid = undefined;
  #ending;
  #child = {
    isReferenced: true,
    hasEnded: () => Boolean((this.#ending ??= native.endingOf(this.pid, false))),
    onEnd: loop.withContext(() => this.onexit(this.#ending[0], signalName(this.#ending[1]))),
  };

  spawn(options) {
    try {
      const { id, ours } = start(options);
      ours.forEach((fd, number) => (options.stdio[number].handle.fd = fd));
      this.pid = id;
    } catch (error) {
      return errnoOf(error);
    }
    loop.children.add(this.#child);
    return 0;
  }

  kill(signal) {
    if (this.pid === undefined || this.#ending) return systemErrorNamed('ESRCH').errno;
    native.kill(this.pid, signal);
    return 0;
  }

  ref() {
    this.#child.isReferenced = true;
  }

  unref() {
    this.#child.isReferenced = false;
  }

  close() {}
}

/** Feeds a child and collects its output while `spawnSync` waits. */
class Exchange {
  #input;
  #writer;
  /** The chunks that each open descriptor of ours has given. */
  #readers = new Map();
  #scratch = Buffer.allocUnsafeSlow(64 * 1024);
  outputs;
  totalBytes = 0;

  constructor(ours, stdio) {
    this.#input = stdio[0].input ?? Buffer.alloc(0);
    this.#writer = ours[0];
    this.outputs = stdio.map((entry, number) => (number > 0 && number in ours ? [] : null));
    this.outputs.forEach((chunks, number) => chunks && this.#readers.set(ours[number], chunks));
  }

  get isOpen() {
    return this.#writer !== undefined || this.#readers.size > 0;
  }

  step(milliseconds) {
    const readers = [...this.#readers.keys()];
    const isReady = native.poll(readers, this.#writer === undefined ? [] : [this.#writer], milliseconds);
    for (const fd of readers.filter((reader, index) => isReady[index])) this.#read(fd);
    if (isReady[readers.length]) this.#write();
  }

  #read(fd) {
    const length = native.read(fd, this.#scratch, -1);
    this.#readers.get(fd).push(Buffer.from(this.#scratch.subarray(0, length)));
    this.totalBytes += length;
    if (length > 0) return;
    this.#readers.delete(fd);
    native.close(fd);
  }

  #write() {
    try {
      const bytes = require('bindings/codecs').bytesOf(this.#input);
      this.#input = bytes.subarray(native.write(this.#writer, bytes.subarray(0, ATOMIC_PIPE_BYTES), -1));
      if (this.#input.length > 0) return;
    } catch {
      // The child reads no more.
    }
    native.close(this.#writer);
    this.#writer = undefined;
  }

  close() {
    for (const fd of [...this.#readers.keys(), this.#writer]) if (fd !== undefined) native.close(fd);
  }
}

function spawnSync(options) {
  let started;
  try {
    started = start(options);
  } catch (error) {
    return { error: errnoOf(error), status: null, signal: null, output: null, pid: 0 };
  }
  const { id, ours } = started;
  const now = () => native.nanoseconds() / 1e6;
  const deadline = now() + (options.timeout || Infinity);
  const exchange = new Exchange(ours, options.stdio);
  let ending;
  let failure;
  while (!failure) {
    ending ??= native.endingOf(id, deadline === Infinity && !exchange.isOpen);
    if (ending && !exchange.isOpen) break;
    exchange.step(deadline - now());
    if (exchange.totalBytes > (options.maxBuffer ?? Infinity)) failure = 'ENOBUFS';
    else if (now() >= deadline) failure = 'ETIMEDOUT';
  }
  if (!ending) native.kill(id, options.killSignal ?? os.signals.SIGTERM);
  exchange.close();
  while (!ending) ending = native.endingOf(id, true);
  return {
    ...(failure && { error: systemErrorNamed(failure).errno }),
    status: ending[1] ? null : ending[0],
    signal: signalName(ending[1]),
    output: exchange.outputs.map((chunks) => chunks && Buffer.concat(chunks)),
    pid: id,
  };
}

module.exports = { Pipe, Process, constants, spawn: spawnSync };
