// Reads the command line. The values have Node.js's names, since its library asks for them too.

const USAGE = `Usage: node [options] [FILE | -e CODE | -p CODE | -] [arguments]
       node --test [options] [PATTERN...]

  -e, --eval CODE        run the code
  -p, --print CODE       run the code, and print its value
  -c, --check            only check the syntax
  -r, --require MODULE   load a CommonJS module first
  --import MODULE        load an ES module first
  --input-type TYPE      of code that is no file: commonjs, module, or either with -typescript
  -C, --conditions NAME  a further condition for a package's exports
  --env-file FILE        read variables from the file
  --no-warnings          print no warnings
  --test                 run test files; it takes --test-name-pattern, --test-skip-pattern, --test-only,
                         --test-reporter, --test-timeout and the like
  -v, --version          print the version of Node.js whose library this has
`;

const SHORT_NAMES = {
  '__proto__': null,
  '-c': '--check',
  '-C': '--conditions',
  '-e': '--eval',
  '-h': '--help',
  '-p': '--print',
  '-pe': '--print',
  '-r': '--require',
  '-v': '--version',
  '--test-isolation': '--experimental-test-isolation',
};

/** The type of each default says what its option takes. */
const values = {
  '__proto__': null,
  '--check': false,
  '--conditions': [],
  '--disable-warning': [],
  '--env-file': [],
  '--eval': null,
  '--experimental-strip-types': true,
  '--experimental-test-isolation': 'process',
  '--help': false,
  '--import': [],
  '--input-type': '',
  '--no-deprecation': false,
  '--no-warnings': false,
  '--print': false,
  '--require': [],
  '--test': false,
  '--test-concurrency': 0,
  '--test-force-exit': false,
  '--test-name-pattern': [],
  '--test-only': false,
  '--test-reporter': [],
  '--test-reporter-destination': [],
  '--test-shard': '',
  '--test-skip-pattern': [],
  '--test-timeout': 0,
  '--test-update-snapshots': false,
  '--version': false,
};

/** These tune V8, or turn on what is always on here. */
const WITHOUT_EFFECT = new RegExp(
  '^--(max-(old|semi)-space-size|stack-size|enable-source-maps|trace-(warnings|uncaught|deprecation)|harmony|' +
    'experimental-(transform-types|detect-module|require-module|(json-|vm-)?modules))$',
);

function refuse(problem) {
  native.writeText(2, `node: ${problem}\n`);
  native.exit(9);
}

/** Takes the options off the front of `args`. */
function parse(args) {
  while (args[0]?.startsWith('-') && args[0] !== '-') {
    const arg = args.shift();
    if (arg === '--') return;
    const [, written, attached] = /^([^=]*)(?:=(.*))?$/s.exec(arg);
    let name = SHORT_NAMES[written] ?? written.replaceAll('_', '-');
    if (WITHOUT_EFFECT.test(name) || /^--unhandled-rejections=(strict|throw)$/.test(arg)) continue;
    if (!(name in values)) refuse(`bad option: ${arg}; node --help lists those that this sandbox's node has`);
    if (typeof values[name] === 'boolean') {
      values[name] = true;
      const hasCode =
        name === '--print' && (attached !== undefined || (args.length > 0 && !/^-(-|e$|$)/.test(args[0])));
      if (!hasCode) continue;
      name = '--eval';
    }
    const value = attached ?? args.shift() ?? refuse(`${written} requires an argument`);
    if (Array.isArray(values[name])) values[name].push(value);
    else values[name] = typeof values[name] === 'number' ? Number(value) : value;
  }
}

module.exports = { USAGE, parse, refuse, values };
