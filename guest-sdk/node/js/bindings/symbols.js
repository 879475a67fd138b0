// The symbols that Node.js's modules share. Any name gives one.

module.exports = new Proxy({}, { get: (symbols, name) => (symbols[name] ??= Symbol(name)) });
