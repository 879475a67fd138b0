// Packages often import this and never use it, so it loads. Each of its functions says that it is absent.

const { absentFunction } = require('runtime/errors');

const NAMES = ['deserialize', 'getHeapSpaceStatistics', 'getHeapStatistics', 'serialize', 'setFlagsFromString'];
const ADVICE = 'the engine is QuickJS; there are structuredClone and process.memoryUsage';

for (const name of NAMES) exports[name] = absentFunction(`v8.${name}`, ADVICE);
