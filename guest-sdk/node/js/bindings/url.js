// The native half of URL. It tells the library where each part of a URL in its normal form lies.

const { absent, absentFunction, coded } = require('runtime/errors');

const ADVICE = 'write it in Punycode';
const OMITTED = 0xffffffff;
/** By the library's numbers for them. */
const PARTS = ['protocol', 'host', 'hostname', 'port', 'username', 'password', 'pathname', 'search', 'hash', 'href'];
const SCHEMES = ['http:', 'any other', 'https:', 'ws:', 'ftp:', 'wss:', 'file:'];
const AUTHORITY = /^([^:]+:)(?:(\/\/)(?:([^:@/?#]*)(:[^@/?#]*)?@)?(\[[^\]]*\]|[^:/?#]*)(?::(\d+))?|(\/\.(?=\/\/)))?/;

const urlComponents = new Uint32Array(9);

function locateParts(href) {
  if (href === undefined) return undefined;
  const [authority, protocol, slashes = '', username, password = '', host = '', port] = AUTHORITY.exec(href);
  const usernameEnd = protocol.length + slashes.length + (username?.length ?? 0);
  // After credentials, the host is taken to start at the `@`.
  const hostStart = usernameEnd + password.length;
  const hostEnd = hostStart + (username === undefined ? 0 : 1) + host.length;
  const hashStart = href.indexOf('#');
  const searchStart = href.split('#', 1)[0].indexOf('?');
  const scheme = SCHEMES.includes(protocol) ? SCHEMES.indexOf(protocol) : 1;
  // The typed array makes -1 the same as OMITTED.
  urlComponents.set([
    protocol.length,
    usernameEnd,
    hostStart,
    hostEnd,
    port ?? OMITTED,
    authority.length,
    searchStart,
    hashStart,
    scheme,
  ]);
  return href;
}

function normalForm(input, base) {
  const href = native.parseUrl(input.toWellFormed(), base?.toWellFormed());
  if (href === undefined && /^\w+:\/\/[^/?#]*[^\0-\x7f]/.test(input)) throw absent('A host name outside ASCII', ADVICE);
  return href;
}

function parse(input, base, throwsIfInvalid) {
  const href = normalForm(input, base);
  if (href === undefined && throwsIfInvalid) {
    throw Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input }, base && { base });
  }
  return locateParts(href);
}

function pathToFileURL(path, isWindows, host = '') {
  const slashed = isWindows ? path.replaceAll('\\', '/').replace(/^\/?/, '/') : path;
  const escape = (character) => `%${character.charCodeAt(0).toString(16).padStart(2, '0').toUpperCase()}`;
  return parse(`file://${host}${slashed.replace(/[\0- %\\?#[\]^|~]/g, escape)}`, undefined, true);
}

function format(href, hasFragment, isUnicode, hasSearch, hasCredentials) {
  if (isUnicode && href.includes('xn--')) throw absent('A host name outside ASCII', ADVICE);
  const dropped = [];
  if (!hasFragment) dropped.push('hash');
  if (!hasSearch) dropped.push('search');
  if (!hasCredentials) dropped.push('password', 'username');
  return dropped.reduce((rest, part) => native.changeUrl(rest, part, '') ?? rest, href);
}

module.exports = {
  urlComponents,
  parse,
  format,
  canParse: (input, base) => normalForm(input, base) !== undefined,
  update: (href, part, value) => locateParts(native.changeUrl(href, PARTS[part], value.toWellFormed())),
  pathToFileURL,
  domainToASCII: (domain) => AUTHORITY.exec(normalForm(`ws://${domain}`) ?? 'ws://')[5],
  domainToUnicode: absentFunction('url.domainToUnicode', 'use node:punycode'),
};
