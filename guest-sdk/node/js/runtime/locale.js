// Comparing and formatting for US English, the one locale here. What it cannot do as Node.js would, it refuses.

const { absent, absentFunction } = require('runtime/errors');

const ADVICE = 'there is only the locale en-US, with few options; format or compare by hand';

function checkLocale(locales, accepted = /^en(-US)?$/i) {
  const first = Array.isArray(locales) ? locales[0] : locales;
  if (first !== undefined && !accepted.test(first)) throw absent(`The locale ${first}`, ADVICE);
}

/** `allowed` has the values that each option may take, or `true` for any. */
function checkOptions(options, allowed) {
  for (const [name, value] of Object.entries(options ?? {})) {
    if (value === undefined || allowed[name] === true || allowed[name]?.includes(value)) continue;
    throw absent(`The option ${name}: ${value}`, ADVICE);
  }
}

/** Unicode's default order of what comes before the letters. */
const BEFORE_LETTERS = '\t\n\v\f\r _-,;:!?.\'"()[]{}@*/\\&#%`^+<=>|~$0123456789';
/** Letters that sort as others with an accent, though Unicode does not decompose them. */
const DECOMPOSED = { ß: 'ss\u036f', æ: 'ae\u036f', œ: 'oe\u036f', ø: 'o\u0338', đ: 'd\u0335', ł: 'l\u0335' };
const ACCENTS = '\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307';
const MAX_CACHED_KEYS = 200_000;
const sortKeys = new Map();

/** Three strings to compare in turn: for the letters, their accents and their case. */
function sortKey(text) {
  let key = sortKeys.get(text);
  if (key) return key;
  let [letters, accents, cases] = ['', '', ''];
  for (const original of text.normalize('NFD')) {
    const lower = original.toLowerCase();
    for (const character of DECOMPOSED[lower] ?? lower) {
      if (character >= '\u0300' && character <= '\u036f') {
        accents += String.fromCharCode(ACCENTS.indexOf(character) + 1 || character.charCodeAt(0));
        continue;
      }
      const place = BEFORE_LETTERS.indexOf(character);
      letters += place < 0 ? character : String.fromCharCode(place);
      accents += '\0';
      cases += lower === original ? '0' : '1';
    }
  }
  if (sortKeys.size >= MAX_CACHED_KEYS) sortKeys.clear();
  key = [letters, accents, cases];
  sortKeys.set(text, key);
  return key;
}

/** Which parts of a sort key count. */
const LEVELS = { base: [0], accent: [0, 1], case: [0, 2], variant: [0, 1, 2] };
const COLLATION_OPTIONS = { numeric: true, sensitivity: Object.keys(LEVELS), usage: ['sort'] };

const ASCII_WEIGHTS = Array.from({ length: 128 }, (_, code) => sortKey(String.fromCharCode(code))[0].charCodeAt(0));

/** Most comparisons are decided by a character of ASCII, and need no keys. For the others, this gives 0. */
function compareAscii(left, right) {
  for (let index = 0; ; index++) {
    const difference = ASCII_WEIGHTS[left.charCodeAt(index)] - ASCII_WEIGHTS[right.charCodeAt(index)];
    if (difference !== 0) return Math.sign(difference) || 0;
  }
}

function compare(left, right, locales, options) {
  if (locales !== undefined) checkLocale(locales, /^en(-[a-z]{2})?$/i);
  const quickResult = options === undefined && compareAscii(left, right);
  if (quickResult) return quickResult;
  if (options !== undefined) checkOptions(options, COLLATION_OPTIONS);
  if (options?.numeric) {
    const width = Math.max(left.length, right.length);
    [left, right] = [left, right].map((text) => text.replace(/\d+/g, (digits) => digits.padStart(width, '0')));
  }
  const [leftKey, rightKey] = [sortKey(left), sortKey(right)];
  for (const level of LEVELS[options?.sensitivity ?? 'variant']) {
    if (leftKey[level] !== rightKey[level]) return leftKey[level] < rightKey[level] ? -1 : 1;
  }
  return 0;
}

const CURRENCY_SIGNS = { USD: '$', EUR: '€', GBP: '£' };
const NUMBER_OPTIONS = {
  style: ['decimal', 'percent', 'currency'],
  currency: Object.keys(CURRENCY_SIGNS),
  useGrouping: [true, false],
  minimumIntegerDigits: true,
  minimumFractionDigits: true,
  maximumFractionDigits: true,
};

/** The digits of `magnitude` times 10 to the `power`, rounded half up from its shortest decimal form. */
function scaledDigits(magnitude, power) {
  const [, whole, fraction = '', exponent = 0] = /^(\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(String(magnitude));
  const shift = BigInt(power + Number(exponent) - fraction.length);
  const digits = BigInt(whole + fraction);
  return String(shift >= 0 ? digits * 10n ** shift : (digits + 10n ** -shift / 2n) / 10n ** -shift);
}

function formatNumber(number, locales, options = {}) {
  checkLocale(locales);
  checkOptions(options, NUMBER_OPTIONS);
  const { style = 'decimal', useGrouping = true, minimumIntegerDigits = 1 } = options;
  if (style === 'currency' && !options.currency) throw new TypeError('Currency code is required with currency style.');
  const [usualLeast, usualMost] = { decimal: [0, 3], percent: [0, 0], currency: [2, 2] }[style];
  const least = Number(options.minimumFractionDigits ?? Math.min(usualLeast, options.maximumFractionDigits ?? 2));
  const most = Number(options.maximumFractionDigits ?? Math.max(usualMost, least));
  if (!(least >= 0 && least <= most && most <= 100)) throw new RangeError('The fraction digits are out of range.');

  const isNegative = number < 0 || Object.is(number, -0);
  let text = Number.isNaN(number) ? 'NaN' : '∞';
  if (typeof number === 'bigint' || Number.isFinite(number)) {
    const power = style === 'percent' ? most + 2 : most;
    const digits = scaledDigits(isNegative ? -number : number, power).padStart(most + minimumIntegerDigits, '0');
    const whole = digits.slice(0, digits.length - most);
    const fraction = digits.slice(whole.length).replace(/0+$/, '').padEnd(least, '0');
    text = (useGrouping ? whole.replace(/\B(?=(\d{3})+$)/g, ',') : whole) + (fraction && `.${fraction}`);
  }
  if (style === 'currency') text = CURRENCY_SIGNS[options.currency] + text;
  if (style === 'percent') text += '%';
  return isNegative ? `-${text}` : text;
}

function formatDate(date, method, locales, options) {
  checkLocale(locales);
  checkOptions(options, { timeZone: ['UTC'] });
  if (Number.isNaN(date.getTime())) return 'Invalid Date';
  const day = `${date.getUTCMonth() + 1}/${date.getUTCDate()}/${date.getUTCFullYear()}`;
  const hours = date.getUTCHours();
  const time = `${hours % 12 || 12}${date.toISOString().slice(-11, -5)} ${hours < 12 ? 'AM' : 'PM'}`;
  return { toLocaleString: `${day}, ${time}`, toLocaleDateString: day, toLocaleTimeString: time }[method];
}

/** Unicode's rules for what a reader takes for one character. */
const GRAPHEME = new RegExp(
  String.raw`\r\n|\p{Cc}|(\p{RI}{2}|[\u1100-\u115f]*[\u1160-\u11a7\uac00-\ud7a3][\u1160-\u11ff]*|` +
    String.raw`\p{ExtPict}([\p{Gr_Ext}\p{EMod}]*\u200d\p{ExtPict})*|` +
    // In six Indic scripts, a virama joins two consonants.
    String.raw`(\p{Lo}\p{Mn}*[\u094d\u09cd\u0acd\u0b4d\u0c4d\u0d4d]\u200d?(?=[\u0915-\u0d3a]))*[^])` +
    String.raw`[\p{Gr_Ext}\p{EMod}\p{Mc}\u200d\u0e33\u0eb3]*`,
  'gu',
);

function graphemes(input, options) {
  checkOptions(options, { granularity: ['grapheme'] });
  return Array.from(input.matchAll(GRAPHEME), ({ 0: segment, index }) => ({ segment, index, input }));
}

const Intl = {
  Segmenter: function Segmenter(locales, options) {
    return { segment: (text) => graphemes(`${text}`, options) };
  },
  Collator: function Collator(locales, options) {
    return { compare: (left, right) => compare(`${left}`, `${right}`, locales, options) };
  },
  NumberFormat: function NumberFormat(locales, options) {
    return { format: (value) => formatNumber(typeof value === 'bigint' ? value : Number(value), locales, options) };
  },
};
for (const name of ['DateTimeFormat', 'DisplayNames', 'ListFormat', 'PluralRules', 'RelativeTimeFormat']) {
  // Packages often make one as they load, and never use it.
  Intl[name] = function () {
    const fail = absentFunction(`Intl.${name}`, ADVICE);
    return { format: fail, formatToParts: fail, of: fail, resolvedOptions: fail, select: fail };
  };
}

module.exports = { Intl, compare, formatDate, formatNumber };
