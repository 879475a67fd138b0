// The native half of Buffer.

const { bytesOf, codecs, encodings, wholeCharacters } = require('bindings/codecs');

function outOfBounds(what) {
  return new (require('internal/errors').codes.ERR_BUFFER_OUT_OF_BOUNDS)(what);
}

function slicer(encoding) {
  return function (start = 0, end = this.byteLength) {
    if (start < 0 || start > this.byteLength || end > this.byteLength) throw outOfBounds();
    return codecs[encoding].decode(bytesOf(this).subarray(start, end));
  };
}

function write(encoding, buffer, text, offset = 0, length = Infinity) {
  if (typeof text !== 'string') require('internal/validators').validateString(text, 'argument');
  if (offset < 0 || offset > buffer.byteLength) throw outOfBounds('offset');
  const bytes = wholeCharacters(codecs[encoding].encode(text), Math.min(length, buffer.byteLength - offset), encoding);
  bytesOf(buffer).set(bytes, offset);
  return bytes.length;
}

function writer(encoding) {
  return function (text, offset, length) {
    return write(encoding, this, text, offset, length);
  };
}

function compare(left, right) {
  return native.compareBytes(bytesOf(left), bytesOf(right));
}

/** Returns -1 if the value has no bytes, and -2 if the range is wrong. */
function fill(buffer, value, start, end, encoding) {
  if (start > end || end > buffer.length) return -2;
  let pattern = Uint8Array.of(ArrayBuffer.isView(value) || typeof value === 'string' ? 0 : value);
  if (typeof value === 'string') pattern = codecs[require('internal/util').normalizeEncoding(encoding)].encode(value);
  if (ArrayBuffer.isView(value)) pattern = bytesOf(value);
  if (pattern.length === 0) return -1;
  const target = bytesOf(buffer).subarray(start, end);
  target.set(pattern.subarray(0, target.length));
  for (let filled = pattern.length; filled < target.length; filled *= 2) target.copyWithin(filled, 0, filled);
  return undefined;
}

function indexOf(buffer, needle, offset, encoding, isForward) {
  const bytes = bytesOf(buffer);
  const from = Math.trunc(offset < 0 ? offset + bytes.length : offset);
  if (needle.length === 0) return Math.min(Math.max(from, 0), bytes.length);
  const step = isForward ? 1 : -1;
  for (let at = isForward ? Math.max(from, 0) : from; at >= 0; at += step) {
    at = isForward ? bytes.indexOf(needle[0], at) : bytes.lastIndexOf(needle[0], at);
    if (at < 0) break;
    const isAligned = encodings[encoding] !== 'utf16le' || at % 2 === 0;
    if (isAligned && native.compareBytes(bytes.subarray(at, at + needle.length), needle) === 0) return at;
  }
  return -1;
}

function swapper(width) {
  return (buffer) => {
    const bytes = bytesOf(buffer);
    for (let start = 0; start < bytes.length; start += width) bytes.subarray(start, start + width).reverse();
    return buffer;
  };
}

/** The library takes -1 to mean that the text is not valid. */
function orInvalid(convert) {
  return (text) => {
    try {
      return convert(text);
    } catch {
      return -1;
    }
  };
}

module.exports = {
  kMaxLength: 2 ** 31 - 1,
  kStringMaxLength: 2 ** 30 - 1,
  asciiSlice: slicer('ascii'),
  base64Slice: slicer('base64'),
  base64urlSlice: slicer('base64url'),
  hexSlice: slicer('hex'),
  latin1Slice: slicer('latin1'),
  ucs2Slice: slicer('utf16le'),
  utf8Slice: slicer('utf8'),
  base64Write: writer('base64'),
  base64urlWrite: writer('base64url'),
  hexWrite: writer('hex'),
  ucs2Write: writer('utf16le'),
  asciiWriteStatic: (...args) => write('ascii', ...args),
  latin1WriteStatic: (...args) => write('latin1', ...args),
  utf8WriteStatic: (...args) => write('utf8', ...args),
  atob: orInvalid(atob),
  btoa: orInvalid(btoa),
  byteLengthUtf8: (text) => native.encodeUtf8(text).length,
  compare,
  compareOffset: (source, target, targetStart, sourceStart, targetEnd, sourceEnd) =>
    compare(source.subarray(sourceStart, sourceEnd), target.subarray(targetStart, targetEnd)),
  copy: (source, target, targetStart, sourceStart, length) =>
    bytesOf(target).set(bytesOf(source).subarray(sourceStart, sourceStart + length), targetStart),
  createUnsafeArrayBuffer: (length) => new ArrayBuffer(length),
  fill,
  indexOfBuffer: (buffer, needle, ...rest) => indexOf(buffer, bytesOf(needle), ...rest),
  indexOfNumber: (buffer, byte, offset, isForward) => indexOf(buffer, Uint8Array.of(byte), offset, -1, isForward),
  indexOfString: (buffer, text, offset, encoding, isForward) =>
    indexOf(buffer, codecs[encodings[encoding]].encode(text), offset, encoding, isForward),
  isAscii: (source) => bytesOf(source).every((byte) => byte < 0x80),
  isUtf8: (source) => native.isUtf8(bytesOf(source)),
  swap16: swapper(2),
  swap32: swapper(4),
  swap64: swapper(8),
};
