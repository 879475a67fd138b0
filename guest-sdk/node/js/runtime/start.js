// The library's own `require`, and the start of a run. A module is loaded only when it is first needed.

/** Node.js's modules take this many parameters, and ours fewer. See `pack.js`. */
const PARAMETERS_OF_NODE_MODULE = 6;

const modules = new Map();
const bindings = new Map();
let primordials;

function require(name) {
  const known = modules.get(name);
  if (known) return known.exports;
  const body = native.loadLibrary(name);
  if (!body) throw require('runtime/errors').absent(name, require('runtime/builtin_names').absent[name]);
  const module = { exports: {} };
  modules.set(name, module);
  try {
    if (body.length === PARAMETERS_OF_NODE_MODULE) {
      const internalBinding = (binding) => bindingFor(binding, name);
      body(module.exports, requireForNode, module, require('process'), internalBinding, require.primordials());
    } else {
      body(module.exports, require, module, native);
    }
  } catch (error) {
    modules.delete(name);
    throw error;
  }
  finishLoading(name, module.exports);
  return module.exports;
}

/** Does for a module what Node.js's own start-up would have done. */
function finishLoading(name, exports) {
  if (name === 'events') require('runtime/process_events').becomeEmitter(exports);
  if (name === 'internal/util/debuglog') exports.initializeDebugEnv(require('process').env.NODE_DEBUG);
}

function requireForNode(name) {
  const standIns = require('runtime/stand_ins');
  return name in standIns ? standIns[name]() : require(name);
}

/** What Node.js writes in C++ is in `bindings`. */
function bindingFor(name, user) {
  // Without ICU, Node.js's TextDecoder does less. Its other users have all that they need in JavaScript.
  if (name === 'config') return { hasIntl: user === 'internal/encoding' };
  if (!bindings.has(name)) {
    const small = require('bindings/small');
    bindings.set(name, name in small ? small[name]() : require(`bindings/${name}`));
  }
  return bindings.get(name);
}

/** The copies of JavaScript's built-in functions that Node.js's modules use. */
require.primordials = () => {
  if (!primordials) {
    const made = { __proto__: null };
    native.loadLibrary('internal/per_context/primordials')({}, made);
    primordials = made;
  }
  return primordials;
};

require('runtime/stacks');
require('runtime/globals');
require('runtime/main');
