// `process` is an EventEmitter, but that class is loaded only once a program uses it.

const METHODS = [
  'addListener',
  'emit',
  'eventNames',
  'getMaxListeners',
  'listenerCount',
  'listeners',
  'off',
  'on',
  'once',
  'prependListener',
  'prependOnceListener',
  'rawListeners',
  'removeAllListeners',
  'removeListener',
  'setMaxListeners',
];

let isEmitter = false;

exports.prototype = {};
for (const name of METHODS) {
  const value = function (...args) {
    return require('events').prototype[name].apply(this, args);
  };
  Object.defineProperty(exports.prototype, name, { value, writable: true, configurable: true });
}

exports.becomeEmitter = (EventEmitter) => {
  const process = require('process');
  Object.setPrototypeOf(exports.prototype, EventEmitter.prototype);
  EventEmitter.call(process);
  process.on('newListener', (event) => updateSignal(event, true));
  process.on('removeListener', (event) => updateSignal(event, process.listenerCount(event) > 0));
  isEmitter = true;
};

/** Returns whether the event had a listener. */
exports.emitIfHeard = (...args) => isEmitter && require('process').emit(...args);

/** Ends the process by its own accord. It does not call `process.exit`, which a test may have replaced. */
exports.finish = () => {
  const process = require('process');
  if (!process._exiting) {
    process._exiting = true;
    try {
      exports.emitIfHeard('exit', process.exitCode ?? 0);
    } catch (error) {
      require('runtime/uncaught').exception(error, 'uncaughtException');
    }
  }
  native.exit((process.exitCode ?? 0) | 0);
};

function updateSignal(event, isHeard) {
  if (typeof event !== 'string' || !event.startsWith('SIG')) return;
  const { signals } = require('bindings/constants').os;
  // Children are watched through SIGCHLD, so it stays caught.
  if (event in signals && (isHeard || event !== 'SIGCHLD')) exports.catchSignal(event, isHeard);
}

exports.catchSignal = (name, isCaught) => {
  const loop = require('runtime/loop');
  const { signals } = require('bindings/constants').os;
  native.catchSignal(signals[name], isCaught);
  loop.deliverSignals ??= () => {
    for (const number of native.takeSignals()) {
      const caught = Object.keys(signals).find((key) => signals[key] === number);
      loop.dispatch(() => exports.emitIfHeard(caught, caught, number));
    }
  };
};
