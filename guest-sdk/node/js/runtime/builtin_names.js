// The modules that Node.js has built in: those that are here, and what to do without each of the others.

exports.offered = [
  'assert',
  'assert/strict',
  'async_hooks',
  'buffer',
  'child_process',
  'console',
  'constants',
  'crypto',
  'diagnostics_channel',
  'events',
  'fs',
  'fs/promises',
  'module',
  'os',
  'path',
  'path/posix',
  'path/win32',
  'perf_hooks',
  'process',
  'punycode',
  'querystring',
  'readline',
  'readline/promises',
  'stream',
  'stream/consumers',
  'stream/promises',
  'string_decoder',
  'test',
  'test/reporters',
  'timers',
  'timers/promises',
  'tty',
  'url',
  'util',
  'util/types',
  'v8',
  'vm',
];

const NO_NETWORK = 'the sandbox has no network; read files, or call the code that would serve the request';
const NO_THREADS = 'do the work in this process, or start others with child_process.spawn';
const NO_V8 = 'the engine is QuickJS, not V8; time code with performance.now()';

exports.absent = {
  '__proto__': null,
  'cluster': NO_THREADS,
  'dgram': NO_NETWORK,
  'dns': NO_NETWORK,
  'dns/promises': NO_NETWORK,
  'domain': 'use AsyncLocalStorage from async_hooks',
  'http': NO_NETWORK,
  'http2': NO_NETWORK,
  'https': NO_NETWORK,
  'inspector': NO_V8,
  'inspector/promises': NO_V8,
  'net': NO_NETWORK,
  'repl': 'run a file, or use node -e',
  'sea': 'run the script itself',
  'sqlite': 'run the sqlite3 command with child_process',
  'stream/web': 'use the classes of node:stream',
  'tls': NO_NETWORK,
  'trace_events': NO_V8,
  'wasi': 'run the module as a command, with child_process',
  'worker_threads': NO_THREADS,
  'zlib': 'run the gzip command with child_process',
};

/** Without `node:`, these are names of packages. */
exports.needPrefix = ['sea', 'sqlite', 'test', 'test/reporters'];
