// Between strings and bytes, in each of Buffer's encodings.

/** How many characters are passed to one call of `String.fromCharCode`. */
const BATCH = 8192;
const { subarray } = Uint8Array.prototype;

/** The same memory, as a plain Uint8Array. */
function bytesOf(source) {
  if (!ArrayBuffer.isView(source)) return new Uint8Array(source);
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
}

function stringOfUnits(units) {
  let text = '';
  for (let start = 0; start < units.length; start += BATCH) {
    text += String.fromCharCode.apply(null, subarray.call(units, start, start + BATCH));
  }
  return text;
}

function unitsOfString(text, Type) {
  const units = new Type(text.length);
  for (let index = 0; index < text.length; index++) units[index] = text.charCodeAt(index);
  return bytesOf(units);
}

/** Takes either alphabet, skips all else, and stops at padding. */
function bytesOfBase64(text) {
  const digits = text
    .replace(/=.*|[^\w+/-]/gs, '')
    .replaceAll('-', '+')
    .replaceAll('_', '/');
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

/** Stops before the first pair that is not two digits. */
function bytesOfHex(text) {
  const end = text.search(/[^0-9a-f]/i);
  return Uint8Array.fromHex(text.slice(0, (end < 0 ? text.length : end) & ~1));
}

const bytesOfLatin1 = (text) => unitsOfString(text, Uint8Array);

const codecs = {
  ascii: { encode: bytesOfLatin1, decode: (bytes) => stringOfUnits(bytes.map((byte) => byte & 0x7f)) },
  utf8: { encode: native.encodeUtf8, decode: native.decodeUtf8 },
  base64: { encode: bytesOfBase64, decode: (bytes) => bytes.toBase64() },
  utf16le: {
    encode: (text) => unitsOfString(text, Uint16Array),
    decode: (bytes) => stringOfUnits(new Uint16Array(bytes.slice(0, bytes.length & ~1).buffer)),
  },
  latin1: { encode: bytesOfLatin1, decode: stringOfUnits },
  hex: { encode: bytesOfHex, decode: (bytes) => bytes.toHex() },
  base64url: { encode: bytesOfBase64, decode: (bytes) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) },
};

/** The library knows an encoding by its place in this list. */
const encodings = Object.keys(codecs);

function isContinuation(byte) {
  return (byte & 0xc0) === 0x80;
}

/** The longest start of `bytes`, which encode a text, that has at most `room` bytes and splits no character. */
function wholeCharacters(bytes, room, encoding) {
  if (bytes.length <= room) return bytes;
  let end = encoding === 'utf16le' ? room & ~1 : room;
  while (encoding === 'utf8' && isContinuation(bytes[end])) end--;
  return bytes.subarray(0, end);
}

/** How many bytes at the end may begin something that later bytes complete. */
function unfinishedLength(bytes, encoding) {
  const { length } = bytes;
  if (encoding.startsWith('base64')) return length % 3;
  if (encoding === 'utf16le') {
    const endsInHighSurrogate = (bytes[(length & ~1) - 1] & 0xfc) === 0xd8;
    return (length % 2) + (endsInHighSurrogate ? 2 : 0);
  }
  for (let count = 1; encoding === 'utf8' && count <= Math.min(3, length); count++) {
    const byte = bytes[length - count];
    // A first byte starts with as many ones as its character has bytes.
    if (!isContinuation(byte)) return byte < 0xf8 && Math.clz32(~(byte << 24)) > count ? count : 0;
  }
  return 0;
}

function joined(first, second) {
  if (first.length === 0) return second;
  const bytes = new Uint8Array(first.length + second.length);
  bytes.set(first);
  bytes.set(second, first.length);
  return bytes;
}

module.exports = { bytesOf, codecs, encodings, joined, unfinishedLength, wholeCharacters };
