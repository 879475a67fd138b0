// Decides whether a source is CommonJS or an ES module, and removes TypeScript's types.

const packages = require('runtime/packages');
const { dirname, extname, readText } = require('runtime/paths');
const { TYPESCRIPT } = require('runtime/resolver');
const { prefixLengths } = require('runtime/stacks');

const COMMONJS_PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];
const MAY_BE_MODULE = /\b(import|export|await)\b/;
const USES_COMMONJS = /\brequire(\(['"]|\.main\b)|\bmodule\.exports\b|\b__(dir|file)name\b|^export =/m;

function compileFunction(code, parameters, filename) {
  const prefix = `(function (${parameters.join(', ')}) { `;
  prefixLengths.set(filename, prefix.length);
  return native.runScript(`${prefix}${code.replace(/^#!/, '//')}\n})`, filename);
}

function compileCommonJs(code, filename) {
  return compileFunction(code, COMMONJS_PARAMETERS, filename);
}

/** 'commonjs' or 'module' if the file's name or its package says which, and otherwise nothing. */
function declaredFormat(filename) {
  const extension = extname(filename);
  if (extension === '.mjs' || extension === '.mts') return 'module';
  if (extension === '.cjs' || extension === '.cts') return 'commonjs';
  const type = packages.manifestAbove(dirname(filename))?.type;
  return type === 'module' || type === 'commonjs' ? type : undefined;
}

/** Returns `{format: 'module', code}` or `{format: 'commonjs', code, body}`, whose body is the compiled function. */
function prepare(source, filename, format, isTypeScript) {
  let code = source;
  if (isTypeScript) {
    // TypeScript's compiler lets a file mix `import` with `require`, by making all of it CommonJS.
    if (!format && USES_COMMONJS.test(source) && !source.includes('import.meta')) format = 'commonjs';
    code = require('runtime/typescript').toJavaScript(source, filename, format === 'commonjs');
  }
  if (format === 'module') return { format, code };
  try {
    return { format: 'commonjs', code, body: compileCommonJs(code, filename) };
  } catch (error) {
    // Only an ES module may declare a name such as `module` for itself.
    const redeclares = error.message === 'invalid redefinition of parameter name';
    if (!(error instanceof SyntaxError) || !(redeclares || MAY_BE_MODULE.test(code))) throw error;
    if (!format) return { format: 'module', code };
    if (/^(import|export)\s/m.test(code)) {
      error.message +=
        '\nThis file is CommonJS. For import and export, name it .mjs, or set "type": "module" in package.json.';
    }
    throw error;
  }
}

/** A file that one loader has prepared and left to the other, so that the work is not done twice. */
const handedOver = new Map();

function prepareFile(filename) {
  const prepared = handedOver.get(filename);
  if (handedOver.delete(filename)) return prepared;
  const extension = extname(filename);
  if (extension === '.node' || extension === '.wasm' || extension === '.tsx' || extension === '.jsx') {
    throw require('runtime/errors').absent(
      `Support for ${extension} files`,
      `replace ${filename} with plain JavaScript`,
    );
  }
  return prepare(readText(filename), filename, declaredFormat(filename), TYPESCRIPT.test(filename));
}

module.exports = { compileCommonJs, compileFunction, handedOver, prepare, prepareFile };
