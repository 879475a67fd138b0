// Turns TypeScript into JavaScript with Sucrase, which keeps every line where it is. No type is checked.

const { coded } = require('runtime/errors');
const { locate } = require('runtime/stacks');
const { parse } = require('sucrase/parser/index');
const { transform } = require('sucrase/index');
const RootTransformer = require('sucrase/transformers/RootTransformer').default;

// Sucrase only assigns a parameter property, so its key would come after the fields'. This declares it first.
const { processClassBody } = RootTransformer.prototype;
RootTransformer.prototype.processClassBody = function (classInfo, className) {
  const { tokens } = this;
  const names = classInfo.constructorInitializerStatements.map((assignment) => assignment.split(' = ')[1]);
  // The first token that it copies is the class's opening brace.
  tokens.copyExpectedToken = (type) => {
    delete tokens.copyExpectedToken;
    tokens.copyExpectedToken(type);
    tokens.appendCode(names.map((name) => `${name};`).join(''));
  };
  processClassBody.call(this, classInfo, className);
};

function syntaxError(message, source, position, filename) {
  const lines = source.slice(0, position).split('\n');
  const error = coded(SyntaxError, 'ERR_INVALID_TYPESCRIPT_SYNTAX', message);
  return locate(error, filename, lines.length, lines.at(-1).length + 1);
}

const VALUE_KEYWORDS = ['const', 'let', 'var', 'function', 'class', 'enum'];

/** Sucrase takes every namespace for a type and drops it, so one that holds a value must be refused. */
function refuseNamespaces(source, filename) {
  if (!/\b(namespace|module)\s+[\w$.]+\s*\{/.test(source)) return;
  const { tokens } = parse(source, false, true, false);
  const words = tokens.map(({ start, end }) => source.slice(start, end));
  for (let index = 0; index < tokens.length; index++) {
    const opens = words[index] === 'namespace' || words[index] === 'module' || words[index] === 'global';
    const isDeclaration = /^[\w$'"]/.test(words[index + 1]) || words[index] === 'global';
    if (!opens || !isDeclaration || !tokens[index].isType) continue;
    const start = index;
    index = words.indexOf('{', start);
    if (index < 0) return;
    for (let depth = 1; depth > 0;) {
      const word = words[++index];
      if (word === '{' || word === '${') depth++;
      if (word === '}') depth--;
      const isValue =
        VALUE_KEYWORDS.includes(word) &&
        !['declare', '<', ','].includes(words[index - 1]) &&
        /^[\w$*[{]/.test(words[index + 1]);
      if (isValue && words[start - 1] !== 'declare') {
        const message = 'A namespace that holds values is not supported; use a module or an object';
        throw syntaxError(message, source, tokens[start].start, filename);
      }
    }
  }
}

exports.toJavaScript = (source, filename, asCommonJs) => {
  const transforms = asCommonJs ? ['typescript', 'imports'] : ['typescript'];
  try {
    refuseNamespaces(source, filename);
    return transform(source, { transforms, disableESTransforms: true, preserveDynamicImport: true }).code;
  } catch (error) {
    if (error.pos === undefined) throw error;
    throw syntaxError(error.message.replace(/ \(\d+:\d+\)$/, ''), source, error.pos, filename);
  }
};
