// Running code in this context. There are no others.

const { absentFunction } = require('runtime/errors');

const noContexts = absentFunction('A new context of vm', 'use vm.runInThisContext, or new Function with parameters');

function runInThisContext(code, options) {
  const filename = typeof options === 'string' ? options : options?.filename;
  if (options?.timeout !== undefined) absentFunction("vm's timeout", 'run the code in a child process')();
  return native.runScript(`${code}`, filename ?? 'evalmachine.<anonymous>');
}

function compileFunction(code, parameters = [], options = {}) {
  return require('runtime/sources').compileFunction(code, parameters, options.filename ?? 'evalmachine.<anonymous>');
}

class Script {
  #code;
  #options;

  constructor(code, options) {
    this.#code = `${code}`.replace(/^#!/, '//');
    this.#options = typeof options === 'string' ? { filename: options } : options;
    // This throws if the syntax is wrong.
    compileFunction(this.#code, [], this.#options);
  }

  runInThisContext(options) {
    return runInThisContext(this.#code, { ...this.#options, ...options });
  }
}
Script.prototype.runInContext = noContexts;
Script.prototype.runInNewContext = noContexts;

module.exports = {
  Script,
  compileFunction,
  runInThisContext,
  isContext: () => false,
  createContext: noContexts,
  runInContext: noContexts,
  runInNewContext: noContexts,
};
