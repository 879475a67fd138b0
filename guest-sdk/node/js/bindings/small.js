// The bindings that need only a few lines. Each is made when it is first asked for.

const nothing = () => {};
const MEMORY_BYTES = 2 ** 30;

function uv() {
  const { SYSTEM_ERRORS } = require('runtime/errors');
  const map = new Map(SYSTEM_ERRORS.map(({ errno, code, text }) => [errno, [code, text]]));
  return {
    ...Object.fromEntries(SYSTEM_ERRORS.map(({ errno, code }) => [`UV_${code}`, errno])),
    getErrorMap: () => map,
    errname: (errno) => map.get(errno)?.[0] ?? `Unknown system error ${errno}`,
    getErrorMessage: (errno) => map.get(errno)?.[1] ?? `Unknown system error ${errno}`,
  };
}

function os() {
  const { env } = require('process');
  return {
    getAvailableParallelism: () => 1,
    getCPUs: () => ['virtual', 0, 0, 0, 0, 0, 0],
    getFreeMem: () => Math.max(MEMORY_BYTES - native.memoryBytes(), 0),
    getTotalMem: () => MEMORY_BYTES,
    getHomeDirectory: () => env.HOME ?? '/',
    getHostname: () => 'sandbox',
    getInterfaceAddresses: () => [],
    getLoadAvg: nothing,
    getOSInformation: () => ['Linux', '', '', 'wasm32'],
    getPriority: () => 0,
    setPriority: () => 0,
    getUptime: () => native.nanoseconds() / 1e9,
    getUserInfo: () => ({ uid: 0, gid: 0, username: 'root', homedir: env.HOME ?? '/', shell: '/bin/sh' }),
    isBigEndian: false,
  };
}

function getTempDir() {
  const { TMPDIR, TMP, TEMP } = require('process').env;
  return (TMPDIR || TMP || TEMP)?.replace(/(.)\/$/, '$1');
}

function performance() {
  const now = () => native.nanoseconds() / 1e6;
  return {
    constants: { NODE_PERFORMANCE_MILESTONE_TIME_ORIGIN: 0, NODE_PERFORMANCE_MILESTONE_TIME_ORIGIN_TIMESTAMP: 1 },
    milestones: [0, (Date.now() - now()) * 1e3],
    now,
    observerCounts: [],
    setupObservers: nothing,
    installGarbageCollectionTracking: nothing,
    removeGarbageCollectionTracking: nothing,
    loopIdleTime: () => 0,
    Histogram: require('runtime/errors').absentFunction('Histogram', 'collect the values in an array'),
  };
}

module.exports = {
  __proto__: null,
  async_context_frame: () => ({}),
  credentials: () => ({ getTempDir }),
  encoding_binding: () => require('bindings/encoding'),
  errors: () => ({
    exitCodes: { kGenericUserError: 1 },
    triggerUncaughtException: (error) => require('runtime/uncaught').exception(error, 'uncaughtException'),
  }),
  fs_dir: () => require('bindings/fs').directories,
  fs_event_wrap: () => ({ FSEvent: require('bindings/fs').StatWatcher }),
  icu: () => require('bindings/encoding'),
  messaging: () => require('runtime/dom_exception'),
  mksnapshot: () => ({ isBuildingSnapshotBuffer: [0] }),
  os,
  performance,
  pipe_wrap: () => require('bindings/processes'),
  process_wrap: () => require('bindings/processes'),
  spawn_sync: () => require('bindings/processes'),
  stream_wrap: () => ({}),
  task_queue: () => ({ enqueueMicrotask: require('runtime/loop').queueMicrotask }),
  tcp_wrap: () => ({ TCP: class {} }),
  trace_events: () => ({ trace: nothing, getCategoryEnabledBuffer: () => [0], available: false }),
  tty_wrap: () => ({ TTY: class {} }),
  udp_wrap: () => ({ UDP: class {} }),
  uv,
};
