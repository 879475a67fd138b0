// CommonJS: `require`, and the class Module.

const { absent, offered, needPrefix } = require('runtime/builtin_names');
const paths = require('runtime/paths');
const resolver = require('runtime/resolver');
const sources = require('runtime/sources');

/** The results of `_resolveFilename`, by the file that asked and the name. */
const resolved = new Map();

function Module(id = '', parent = undefined) {
  this.id = id;
  this.path = paths.dirname(id);
  this.exports = {};
  this.filename = null;
  this.loaded = false;
  this.children = [];
  this.paths = [];
  Object.defineProperty(this, 'parent', { value: parent, writable: true, configurable: true });
  parent?.children?.push(this);
}

Module.Module = Module;
Module._cache = { __proto__: null };
Module._nodeModulePaths = resolver.packageFolders;
Module.builtinModules = [...offered, ...Object.keys(absent)].filter((name) => !needPrefix.includes(name)).sort();
Module.isBuiltin = (name) => resolver.builtinName(name) !== undefined;

function loadCode(module, filename) {
  const prepared = sources.prepareFile(filename);
  if (prepared.format === 'module') {
    sources.handedOver.set(filename, prepared);
    module.exports = require('runtime/es_modules').requireModule(filename);
  } else if (module._compile === compile) {
    run(module, prepared.body, filename);
  } else {
    module._compile(prepared.code, filename);
  }
}

function loadJson(module, filename) {
  try {
    module.exports = JSON.parse(paths.readText(filename));
  } catch (error) {
    error.message = `${filename}: ${error.message}`;
    throw error;
  }
}

Module._extensions = { '__proto__': null, '.js': loadCode, '.json': loadJson, '.ts': loadCode };

Module._resolveFilename = (request, parent, isMain, options) => {
  if (Module.isBuiltin(request)) return request;
  const extensions = Object.keys(Module._extensions);
  if (options?.paths) return findFromAny(request, options.paths, extensions);
  const from = parent?.filename ?? paths.resolve('[eval]');
  const key = `${from}\0${request}`;
  if (!resolved.has(key)) resolved.set(key, resolver.find(request, from, 'require', extensions));
  return resolved.get(key);
};

function findFromAny(request, directories, extensions) {
  let failure;
  for (const directory of directories) {
    try {
      return resolver.find(request, paths.resolve(`${directory}/[resolve]`), 'require', extensions);
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

Module._load = (request, parent, isMain) => {
  const filename = Module._resolveFilename(request, parent, isMain);
  const builtin = resolver.builtinName(filename);
  if (builtin) return require(builtin);
  if (filename in Module._cache) return Module._cache[filename].exports;
  const module = new Module(filename, parent);
  if (isMain) {
    module.id = '.';
    require('process').mainModule = module;
  }
  Module._cache[filename] = module;
  try {
    module.load(filename);
  } finally {
    if (!module.loaded) delete Module._cache[filename];
  }
  return module.exports;
};

Module.prototype.load = function (filename) {
  this.filename = filename;
  this.paths = resolver.packageFolders(paths.dirname(filename));
  (Module._extensions[paths.extname(filename)] ?? Module._extensions['.js'])(this, filename);
  this.loaded = true;
};

Module.prototype.require = function (name) {
  if (typeof name !== 'string') require('internal/validators').validateString(name, 'id');
  if (name === '') throw require('runtime/errors').coded(TypeError, 'ERR_INVALID_ARG_VALUE', 'require needs a name');
  return Module._load(name, this, false);
};

function compile(code, filename) {
  return run(this, sources.compileCommonJs(code, filename), filename);
}
Module.prototype._compile = compile;

function run(module, body, filename) {
  return body.call(module.exports, module.exports, requireFor(module), module, filename, paths.dirname(filename));
}

function requireFor(module) {
  const result = (name) => module.require(name);
  result.resolve = (name, options) => Module._resolveFilename(name, module, false, options);
  result.resolve.paths = (name) => (Module.isBuiltin(name) ? null : module.paths);
  result.main = require('process').mainModule;
  result.cache = Module._cache;
  result.extensions = Module._extensions;
  return result;
}

Module.createRequire = (location) => {
  const module = new Module(paths.pathOfUrl(`${location}`));
  module.filename = module.id;
  module.paths = resolver.packageFolders(module.path);
  return requireFor(module);
};

Module.register = () => {
  throw require('runtime/errors').absent('module.register', 'TypeScript needs no loader here');
};

module.exports = Module;
