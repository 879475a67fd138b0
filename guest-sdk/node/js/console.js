// The global console. Printing plain values loads nothing; the rest is done by Node.js's own Console.

const process = require('process');
const state = require('runtime/state');

const OTHER_METHODS = [
  'assert',
  'clear',
  'count',
  'countReset',
  'dir',
  'dirxml',
  'group',
  'groupCollapsed',
  'groupEnd',
  'table',
  'time',
  'timeEnd',
  'timeLog',
  'trace',
];

let fullConsole;

function write(fd, text) {
  if (state.areStreamsInUse) (fd === 1 ? process.stdout : process.stderr).write(text);
  else native.writeText(fd, text);
}

function full() {
  if (!fullConsole) {
    const [stdout, stderr] = [1, 2].map((fd) => ({ write: (text) => write(fd, text) }));
    const { Console } = require('internal/console/constructor');
    fullConsole = new Console({ stdout, stderr, ignoreErrors: false, colorMode: false });
  }
  return fullConsole;
}

/** The line for these values, or nothing if one of them needs `util.format`. */
function plainLine(values) {
  if (values.length > 1 && typeof values[0] === 'string' && values[0].includes('%')) return undefined;
  let line = '';
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (index > 0) line += ' ';
    if (typeof value === 'string') line += value;
    else if (typeof value === 'bigint') line += `${value}n`;
    else if (typeof value === 'function' || (typeof value === 'object' && value !== null)) return undefined;
    else line += Object.is(value, -0) ? '-0' : String(value);
  }
  return line;
}

function print(method, fd, values) {
  // Only the full console knows how far a group is indented.
  if (fullConsole) fullConsole[method](...values);
  else write(fd, `${plainLine(values) ?? require('internal/util/inspect').format(...values)}\n`);
}

const console = {
  log: (...values) => print('log', 1, values),
  info: (...values) => print('info', 1, values),
  debug: (...values) => print('debug', 1, values),
  warn: (...values) => print('warn', 2, values),
  error: (...values) => print('error', 2, values),
  get Console() {
    return require('internal/console/constructor').Console;
  },
};
for (const method of OTHER_METHODS) console[method] = (...values) => full()[method](...values);

module.exports = console;
