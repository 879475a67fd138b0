// The native half of StringDecoder. Its state is a Buffer: the bytes that are held back, then three counts.

const { bytesOf, codecs, encodings, joined, unfinishedLength } = require('bindings/codecs');

const [HELD_END, MISSING, HELD_COUNT, ENCODING, SIZE] = [4, 4, 5, 6, 7];

function takeHeld(state) {
  const held = bytesOf(state).slice(0, state[HELD_COUNT]);
  state[HELD_COUNT] = 0;
  state[MISSING] = 0;
  return held;
}

function missingLength(held, encoding) {
  if (held.length === 0) return 0;
  if (encoding === 'utf8') return Math.clz32(~(held[0] << 24)) - held.length;
  if (encoding === 'utf16le') return (held.length === 1 ? 2 : 4) - held.length;
  return 3 - held.length;
}

function decode(state, chunk) {
  const encoding = encodings[state[ENCODING]];
  const bytes = joined(takeHeld(state), bytesOf(chunk));
  state[HELD_COUNT] = unfinishedLength(bytes, encoding);
  const end = bytes.length - state[HELD_COUNT];
  state.set(bytes.subarray(end));
  state[MISSING] = missingLength(bytes.subarray(end), encoding);
  return codecs[encoding].decode(bytes.subarray(0, end));
}

module.exports = {
  encodings,
  decode,
  flush: (state) => codecs[encodings[state[ENCODING]]].decode(takeHeld(state)),
  kIncompleteCharactersStart: 0,
  kIncompleteCharactersEnd: HELD_END,
  kMissingBytes: MISSING,
  kBufferedBytes: HELD_COUNT,
  kEncodingField: ENCODING,
  kSize: SIZE,
};
