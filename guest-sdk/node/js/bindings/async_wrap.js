// The state of `async_hooks`, through which `node:test` and AsyncLocalStorage know on whose behalf a callback runs.

const loop = require('runtime/loop');

const constants = {
  // Places in `async_hook_fields`.
  kInit: 0,
  kBefore: 1,
  kAfter: 2,
  kDestroy: 3,
  kPromiseResolve: 4,
  kTotals: 5,
  kCheck: 6,
  kStackLength: 7,
  kUsesExecutionAsyncResource: 8,
  // Places in `async_id_fields`.
  kExecutionAsyncId: 0,
  kTriggerAsyncId: 1,
  kAsyncIdCounter: 2,
  kDefaultTriggerAsyncId: 3,
};

const counts = new Uint32Array(9);
const ids = Float64Array.of(1, 0, 1, -1);
const resources = [];
/** The execution's id and the trigger's, for each context that has been left for an inner one. */
const outerIds = [];
let hooks = {};

function pushAsyncContext(id, triggerId) {
  const depth = counts[constants.kStackLength]++;
  [outerIds[2 * depth], outerIds[2 * depth + 1]] = ids;
  ids.set([id, triggerId]);
}

function popAsyncContext() {
  const depth = --counts[constants.kStackLength];
  ids.set(outerIds.slice(2 * depth, 2 * depth + 2));
  resources.pop();
  return depth > 0;
}

function clearAsyncIdStack() {
  counts[constants.kStackLength] = 0;
  resources.length = 0;
  ids.set([0, 0]);
}

/** To the hooks, each callback looks like a promise. One that throws stays in its context, for whoever reports that. */
function withContext(callback, leavesOnThrow) {
  const { init, before, after } = hooks;
  if (!before) return callback;
  const resource = {};
  init?.(resource);
  return (...args) => {
    before(resource);
    let hasReturned = false;
    try {
      const result = callback(...args);
      hasReturned = true;
      return result;
    } finally {
      if (hasReturned || leavesOnThrow) after(resource);
    }
  };
}

function setPromiseHooks(init, before, after) {
  hooks = { init, before, after };
  if (loop.withContext === withContext) return;
  loop.withContext = withContext;
  native.setReactionWrapper((handler) => withContext(handler, true));
}

loop.leaveContexts = clearAsyncIdStack;

module.exports = {
  constants,
  async_hook_fields: counts,
  async_id_fields: ids,
  async_ids_stack: outerIds,
  execution_async_resources: resources,
  Providers: {},
  clearAsyncIdStack,
  popAsyncContext,
  pushAsyncContext,
  setPromiseHooks,
  executionAsyncResource: (depth) => resources[depth],
  queueDestroyAsyncId: (id) => loop.nextTick(require('internal/async_hooks').nativeHooks.destroy, id),
  registerDestroyHook() {},
  setCallbackTrampoline() {},
};
