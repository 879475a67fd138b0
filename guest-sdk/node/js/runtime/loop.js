// The event loop. A turn runs the timers, waits for descriptors and children, and runs the immediates.

const enqueueMicrotask = queueMicrotask;

let ticks = [];
let nextTickIndex = 0;
/** The callbacks of file operations, which have in fact been done at once. */
let completions = [];
/** For each rejected promise without a handler, the function that reports it. */
const rejections = new Map();

/** Whatever waits for a descriptor: `{fd, isWriter, isReferenced, onReady}`. */
const watchers = new Set();
/** Running children: `{hasEnded(), isReferenced, onEnd()}`. */
const children = new Set();

const loop = {
  watchers,
  children,
  /** Set by `bindings/timers`, once a program uses them. */
  timers: undefined,
  /** Set once a signal is caught. */
  deliverSignals: undefined,
  /** Ties a callback to the present asynchronous context, once `bindings/async_wrap` tracks that. */
  withContext: (callback) => callback,
};

function checkCallback(callback) {
  if (typeof callback !== 'function') require('internal/validators').validateFunction(callback, 'callback');
}

loop.nextTick = function nextTick(callback, ...args) {
  checkCallback(callback);
  ticks.push(loop.withContext(args.length === 0 ? callback : () => callback(...args)));
};

loop.queueMicrotask = function queueMicrotask(callback) {
  checkCallback(callback);
  enqueueMicrotask(loop.withContext(callback));
};

loop.complete = (callback) => {
  completions.push(loop.withContext(callback));
};

native.hooks.trackRejection = (promise, reason, isHandled) => {
  if (isHandled) rejections.delete(promise);
  else
    rejections.set(
      promise,
      loop.withContext(() => require('runtime/uncaught').rejection(reason, promise)),
    );
};

/** Runs ticks and microtasks until there are none. After an exception, another call goes on with the rest. */
loop.runTicks = () => {
  do {
    while (nextTickIndex < ticks.length) {
      const tick = ticks[nextTickIndex];
      ticks[nextTickIndex++] = undefined;
      tick();
    }
    [ticks, nextTickIndex] = [[], 0];
    native.runMicrotasks();
  } while (ticks.length > 0 || reportRejection());
};

function reportRejection() {
  for (const [promise, report] of rejections) {
    rejections.delete(promise);
    report();
    return true;
  }
  return false;
}

/** Returns whether the callback ended without an exception. One that nothing handles ends the process. */
function attempt(callback) {
  try {
    callback();
    return true;
  } catch (error) {
    require('runtime/uncaught').exception(error, 'uncaughtException');
    return false;
  }
}

/** Runs a callback, and then all the ticks and microtasks that follow from it. */
loop.dispatch = (callback) => {
  const hasSucceeded = attempt(callback);
  while (!attempt(loop.runTicks));
  return hasSucceeded;
};

function isAlive() {
  if (completions.length > 0 || loop.timers?.isReferenced()) return true;
  return [...watchers, ...children].some((source) => source.isReferenced);
}

function endedChildren() {
  return [...children].filter((child) => child.hasEnded());
}

function waitForEvents() {
  const readers = [...watchers].filter((watcher) => !watcher.isWriter);
  const writers = [...watchers].filter((watcher) => watcher.isWriter);
  // A child that ends after this check interrupts the wait, with SIGCHLD.
  const isBusy = completions.length > 0 || endedChildren().length > 0 || !isAlive();
  const limit = isBusy ? 0 : (loop.timers?.millisecondsUntilDue() ?? Infinity);
  if (limit > 0 || watchers.size > 0) {
    const isReady = native.poll(
      readers.map(({ fd }) => fd),
      writers.map(({ fd }) => fd),
      limit,
    );
    for (const [index, watcher] of [...readers, ...writers].entries()) {
      if (isReady[index] && watchers.has(watcher)) loop.dispatch(watcher.onReady);
    }
  }
  const due = completions;
  completions = [];
  due.forEach(loop.dispatch);
  for (const child of endedChildren()) {
    children.delete(child);
    loop.dispatch(child.onEnd);
  }
  loop.deliverSignals?.();
}

/** Runs until nothing is left to wait for. */
loop.run = () => {
  const { emitIfHeard } = require('runtime/process_events');
  // Node.js takes a millisecond to get here, so there a timeout of 0 comes before an immediate.
  if (loop.timers?.isReferenced()) native.poll([], [], 1);
  do {
    while (isAlive()) {
      loop.timers?.runTimers();
      waitForEvents();
      loop.timers?.runImmediates();
    }
    loop.dispatch(() => emitIfHeard('beforeExit', require('process').exitCode ?? 0));
  } while (isAlive());
};

module.exports = loop;
