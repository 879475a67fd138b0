// The sandbox has no terminal.

const { absentFunction } = require('runtime/errors');

const ADVICE = 'there is no terminal; use process.stdin and process.stdout';

exports.isatty = () => false;
exports.ReadStream = absentFunction('tty.ReadStream', ADVICE);
exports.WriteStream = absentFunction('tty.WriteStream', ADVICE);
