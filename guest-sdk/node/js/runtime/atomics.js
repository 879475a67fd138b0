// Atomics, which QuickJS leaves out where there are no threads. Programs use `Atomics.wait` to sleep.

function load(array, index) {
  if (array[index] === undefined) throw new RangeError('Invalid atomic access index');
  return array[index];
}

/** An operation that stores what `change` returns, and gives the earlier value. */
function updater(change) {
  return (array, index, ...operands) => {
    const earlier = load(array, index);
    array[index] = change(earlier, ...operands.map((operand) => array.constructor.of(operand)[0]));
    return earlier;
  };
}

const exchange = updater((earlier, value) => value);

exports.Atomics = {
  load,
  exchange,
  add: updater((earlier, value) => earlier + value),
  sub: updater((earlier, value) => earlier - value),
  and: updater((earlier, value) => earlier & value),
  or: updater((earlier, value) => earlier | value),
  xor: updater((earlier, value) => earlier ^ value),
  compareExchange: updater((earlier, expected, value) => (earlier === expected ? value : earlier)),
  notify: () => 0,

  store(array, index, value) {
    exchange(array, index, value);
    return value;
  },

  wait(array, index, expected, milliseconds = Infinity) {
    if (load(array, index) !== expected) return 'not-equal';
    const end = native.nanoseconds() / 1e6 + milliseconds;
    for (let left = milliseconds; left > 0; left = end - native.nanoseconds() / 1e6) native.poll([], [], left);
    return 'timed-out';
  },
};
