// The native halves of TextEncoder and TextDecoder, for UTF-8, UTF-16LE and Windows-1252.

const { bytesOf, codecs, joined, unfinishedLength, wholeCharacters } = require('bindings/codecs');
const { coded } = require('runtime/errors');

const [FLUSH, FATAL, IGNORE_BOM] = [1, 2, 4];
/** The characters from 0x80 to 0x9f, where it differs from Latin-1. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';
const CODEC_NAMES = { '__proto__': null, 'utf-8': 'utf8', 'utf-16le': 'utf16le', 'windows-1252': 'latin1' };

const encodeIntoResults = new Uint32Array(2);

function getConverter(label, flags) {
  const encoding = CODEC_NAMES[label];
  return encoding && { label, encoding, flags, held: new Uint8Array(0), isAtStart: true };
}

function textOf(bytes, { label, encoding, flags }) {
  const text = codecs[encoding].decode(bytes);
  if (encoding === 'latin1')
    return text.replace(/[\x80-\x9f]/g, (control) => WINDOWS_1252[control.charCodeAt(0) - 0x80]);
  const hasOddByte = encoding === 'utf16le' && bytes.length % 2 === 1;
  if (flags & FATAL && (encoding === 'utf8' ? !native.isUtf8(bytes) : hasOddByte || !text.isWellFormed())) {
    throw coded(TypeError, 'ERR_ENCODING_INVALID_ENCODED_DATA', `The encoded data was not valid for encoding ${label}`);
  }
  return text.toWellFormed() + (hasOddByte ? '\ufffd' : '');
}

function decode(converter, input, callFlags) {
  if (!ArrayBuffer.isView(input) && !native.classOf(input)?.endsWith('ArrayBuffer')) {
    throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'The "input" argument must be an ArrayBuffer or a view of one');
  }
  const bytes = joined(converter.held, bytesOf(input));
  const isLast = Boolean(callFlags & FLUSH);
  const end = bytes.length - (isLast ? 0 : unfinishedLength(bytes, converter.encoding));
  converter.held = bytes.slice(end);
  const text = textOf(bytes.subarray(0, end), converter);
  const dropsMark = converter.isAtStart && !(converter.flags & IGNORE_BOM) && text.startsWith('\ufeff');
  converter.isAtStart = isLast || (converter.isAtStart && text === '');
  return dropsMark ? text.slice(1) : text;
}

function decoderOf(label) {
  return (input, ignoresBom, isFatal) => {
    return decode(getConverter(label, (ignoresBom ? IGNORE_BOM : 0) | (isFatal ? FATAL : 0)), input, FLUSH);
  };
}

function encodeInto(text, target) {
  const bytes = wholeCharacters(native.encodeUtf8(text), target.length, 'utf8');
  target.set(bytes);
  encodeIntoResults.set([native.decodeUtf8(bytes).length, bytes.length]);
}

module.exports = {
  decode,
  decodeUTF8: decoderOf('utf-8'),
  decodeWindows1252: decoderOf('windows-1252'),
  encodeInto,
  encodeIntoResults,
  encodeUtf8String: native.encodeUtf8,
  getConverter,
  toASCII: (domain) => (/^[\0-\x7f]*$/.test(domain) ? domain : require('bindings/url').domainToASCII(domain)),
};
