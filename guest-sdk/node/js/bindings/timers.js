// Joins Node.js's lists of timers and immediates to the event loop.

const loop = require('runtime/loop');

const [IMMEDIATE_COUNT, REFERENCED_IMMEDIATES] = [0, 1];

const immediateInfo = new Uint32Array(3);
/** Holds the number of timers that keep the process alive. */
const timeoutInfo = new Int32Array(1);
let nextExpiry = Infinity;
let callbacks;

const now = () => Math.floor(native.nanoseconds() / 1e6);

function getCallbacks() {
  callbacks ??= require('internal/timers').getTimerCallbacks(loop.runTicks);
  return callbacks;
}

function processTimers() {
  // It is negative if no timer is referenced, and 0 if there is none.
  nextExpiry = Math.abs(getCallbacks().processTimers(now())) || Infinity;
}

loop.timers = {
  isReferenced: () => timeoutInfo[0] > 0 || immediateInfo[REFERENCED_IMMEDIATES] > 0,
  millisecondsUntilDue: () => (immediateInfo[REFERENCED_IMMEDIATES] > 0 ? 0 : Math.max(nextExpiry - now(), 0)),

  // After a callback has thrown, calling again goes on with the next one.
  runTimers() {
    if (nextExpiry <= now()) while (!loop.dispatch(processTimers));
  },

  runImmediates() {
    if (immediateInfo[IMMEDIATE_COUNT] > 0) while (!loop.dispatch(getCallbacks().processImmediate));
  },
};

module.exports = {
  immediateInfo,
  timeoutInfo,
  getLibuvNow: now,
  scheduleTimer: (delay) => (nextExpiry = now() + delay),
  toggleTimerRef() {},
  toggleImmediateRef() {},
};
