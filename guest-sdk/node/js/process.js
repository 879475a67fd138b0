// The object `process`.

const events = require('runtime/process_events');
const loop = require('runtime/loop');
const paths = require('runtime/paths');

/** `xtask/src/node_library.rs` takes the library from this version. */
const VERSION = '22.22.3';

const [pid, ppid] = native.ids();
let exitCode;

function hrtime(earlier) {
  if (earlier !== undefined && !Array.isArray(earlier)) require('internal/validators').validateArray(earlier, 'time');
  const nanoseconds = native.nanoseconds() - (earlier ? earlier[0] * 1e9 + earlier[1] : 0);
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9];
}
hrtime.bigint = () => BigInt(native.nanoseconds());

function memoryUsage() {
  const bytes = native.memoryBytes();
  return { rss: bytes, heapTotal: bytes, heapUsed: bytes, external: 0, arrayBuffers: 0 };
}
memoryUsage.rss = native.memoryBytes;

function systemCall(call, ...description) {
  try {
    return call();
  } catch (error) {
    throw require('runtime/errors').systemError(error, ...description);
  }
}

const process = {
  __proto__: events.prototype,
  title: 'node',
  version: `v${VERSION}`,
  versions: { node: VERSION },
  release: { name: 'node' },
  features: { typescript: 'transform', require_module: true },
  config: { variables: {} },
  platform: 'linux',
  arch: 'wasm32',
  pid,
  ppid,
  execPath: '/usr/bin/node',
  argv0: 'node',
  argv: [],
  execArgv: [],
  env: new Proxy(Object.fromEntries(native.variables), {
    set: (variables, name, value) => Reflect.set(variables, name, `${value}`),
  }),
  _exiting: false,
  hrtime,
  memoryUsage,
  nextTick: loop.nextTick,
  uptime: () => native.nanoseconds() / 1e9,
  umask: () => 0o022,
  getuid: () => 0,
  geteuid: () => 0,
  getgid: () => 0,
  getegid: () => 0,
  setSourceMapsEnabled() {},
  cwd: () => systemCall(native.cwd, 'uv_cwd'),

  chdir(directory) {
    systemCall(() => native.chdir(native.realpath(paths.resolve(directory))), 'chdir', process.cwd(), directory);
  },

  cpuUsage(earlier) {
    return { user: native.cpuMicroseconds() - (earlier?.user ?? 0), system: 0 };
  },

  get exitCode() {
    return exitCode;
  },

  set exitCode(code) {
    const number = typeof code === 'string' && code !== '' && !Number.isNaN(Number(code)) ? Number(code) : code;
    if (number != null && !Number.isInteger(number)) require('internal/validators').validateInteger(number, 'code');
    exitCode = number ?? undefined;
  },

  exit(code) {
    if (code !== undefined) process.exitCode = code;
    if (!process._exiting) {
      process._exiting = true;
      events.emitIfHeard('exit', exitCode ?? 0);
    }
    process.reallyExit(exitCode ?? 0);
  },

  reallyExit: (code) => native.exit(code | 0),
  abort: () => process.kill(pid, 'SIGABRT'),

  kill(id, signal = 'SIGTERM') {
    const number = signal === 0 ? 0 : require('internal/util').convertToValidSignal(signal);
    systemCall(() => native.kill(id, number), 'kill');
    return true;
  },

  emitWarning(...args) {
    const warnings = require('internal/process/warning');
    const isPrinted = !require('runtime/options').values['--no-warnings'] && process.env.NODE_NO_WARNINGS !== '1';
    if (isPrinted && !process.listeners('warning').includes(warnings.onWarning))
      process.on('warning', warnings.onWarning);
    warnings.emitWarning(...args);
  },

  getBuiltinModule: (name) => (require('module').isBuiltin(name) ? require('module')._load(name) : undefined),
  [Symbol.toStringTag]: 'process',
};

Object.defineProperty(process, 'exitCode', { configurable: false });
for (const name of ['stdin', 'stdout', 'stderr']) {
  Object.defineProperty(process, name, {
    get: () => require('runtime/stdio')[name],
    enumerable: true,
    configurable: true,
  });
}

module.exports = process;
