// Hashes, and random values from the sandbox's seed. There are no ciphers or keys.

const { Buffer } = require('buffer');
const { validateInteger } = require('internal/validators');
const { absent, absentFunction, coded } = require('runtime/errors');
const loop = require('runtime/loop');

/** Each hash, with the bytes of its block. */
const HASHES = { __proto__: null, md5: 64, sha1: 64, sha224: 64, sha256: 64, sha384: 128, sha512: 128 };
const ADVICE = `crypto has only random values, HMAC and the hashes ${Object.keys(HASHES).join(', ')}`;

function hashNamed(algorithm) {
  const name = `${algorithm}`.toLowerCase().replace('-', '');
  if (!(name in HASHES)) throw absent(`The hash ${algorithm}`, ADVICE);
  return name;
}

function bytesOf(data, encoding) {
  if (typeof data === 'string') return Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return Buffer.from(data);
  throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'The data must be a string, a Buffer, a TypedArray or a DataView');
}

class Hash {
  #chunks = [];
  #digest;

  constructor(digest) {
    this.#digest = digest;
  }

  #checkOpen() {
    if (!this.#chunks) throw coded(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');
  }

  update(data, encoding) {
    this.#checkOpen();
    const bytes = bytesOf(data, encoding);
    this.#chunks.push(typeof data === 'string' ? bytes : Buffer.from(bytes));
    return this;
  }

  copy() {
    this.#checkOpen();
    return new Hash(this.#digest).update(Buffer.concat(this.#chunks));
  }

  digest(encoding = 'buffer') {
    this.#checkOpen();
    const digest = Buffer.from(this.#digest(Buffer.concat(this.#chunks)).buffer);
    this.#chunks = undefined;
    return encoding === 'buffer' ? digest : digest.toString(encoding);
  }
}

function createHash(algorithm) {
  const name = hashNamed(algorithm);
  return new Hash((bytes) => native.digest(name, bytes));
}

function createHmac(algorithm, secret) {
  const name = hashNamed(algorithm);
  const given = bytesOf(secret);
  const key = new Uint8Array(HASHES[name]);
  key.set(given.length > key.length ? native.digest(name, given) : given);
  const keyed = (pad, bytes) => native.digest(name, Buffer.concat([key.map((byte) => byte ^ pad), bytes]));
  return new Hash((bytes) => keyed(0x5c, keyed(0x36, bytes)));
}

let randomDevice;

function randomFillSync(target, offset = 0, length = undefined) {
  const unit = target.BYTES_PER_ELEMENT ?? 1;
  let rest = bytesOf(target).subarray(offset * unit, length === undefined ? undefined : (offset + length) * unit);
  randomDevice ??= native.open('/dev/urandom', 0);
  while (rest.length > 0) rest = rest.subarray(native.read(randomDevice, rest, -1));
  return target;
}

function returnOrCall(value, callback) {
  if (callback === undefined) return value;
  return loop.complete(() => callback(null, value));
}

function randomBytes(length, callback) {
  return returnOrCall(randomFillSync(Buffer.alloc(length)), callback);
}

function randomInt(...args) {
  const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
  const [min, max] = args.length === 1 ? [0, args[0]] : args;
  validateInteger(min, 'min');
  validateInteger(max, 'max', min + 1, min + 2 ** 48 - 1);
  // Values from here on would favour the low results.
  const limit = 2 ** 48 - (2 ** 48 % (max - min));
  let value;
  do value = randomBytes(6).readUIntBE(0, 6);
  while (value >= limit);
  return returnOrCall(min + (value % (max - min)), callback);
}

function randomUUID() {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function timingSafeEqual(left, right) {
  if (left.byteLength !== right.byteLength) {
    throw coded(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
  }
  return bytesOf(left).equals(bytesOf(right));
}

const getRandomValues = (array) => randomFillSync(array);
const subtle = {
  digest: async (algorithm, data) => native.digest(hashNamed(algorithm.name ?? algorithm), bytesOf(data)).buffer,
};

module.exports = {
  createHash,
  createHmac,
  getHashes: () => Object.keys(HASHES),
  getRandomValues,
  hash: (algorithm, data, encoding = 'hex') => createHash(algorithm).update(data).digest(encoding),
  randomBytes,
  randomFillSync,
  randomInt,
  randomUUID,
  subtle,
  timingSafeEqual,
  webcrypto: { getRandomValues, randomUUID, subtle },
};

const ABSENT = [
  'createCipheriv',
  'createDecipheriv',
  'createPrivateKey',
  'createPublicKey',
  'createSecretKey',
  'createSign',
  'createVerify',
  'generateKeyPair',
  'generateKeyPairSync',
  'pbkdf2',
  'pbkdf2Sync',
  'scrypt',
  'scryptSync',
  'sign',
  'verify',
];
for (const name of ABSENT) module.exports[name] = absentFunction(`crypto.${name}`, ADVICE);
