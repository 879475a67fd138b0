// Finds the file that a name in `require` or `import` means.

const { absent, offered, needPrefix } = require('runtime/builtin_names');
const packages = require('runtime/packages');
const { ancestors, dirname, kindOf, resolve } = require('runtime/paths');

const TYPESCRIPT = /\.[cm]?ts$/;
/** Tried in turn after a name without one. `require.extensions` can add others. */
const USUAL_EXTENSIONS = ['.js', '.json', '.ts'];

/** The name of a built-in module without `node:`, even of an absent one. For any other name, it is nothing. */
function builtinName(specifier) {
  const hasPrefix = specifier.startsWith('node:');
  const name = hasPrefix ? specifier.slice('node:'.length) : specifier;
  const exists = offered.includes(name) || name in absent;
  return exists && (hasPrefix || !needPrefix.includes(name)) ? name : undefined;
}

function isPath(specifier) {
  return /^(\/|\.\.?(\/|$))/.test(specifier);
}

function firstFile(paths) {
  return paths.find((path) => kindOf(path) === 'file');
}

function withExtension(path, extensions) {
  return firstFile([path, ...extensions.map((extension) => path + extension)]);
}

function mainOf(directory, extensions) {
  const index = (folder) => firstFile(extensions.map((extension) => `${folder}/index${extension}`));
  const main = packages.manifestIn(directory)?.main;
  if (typeof main !== 'string') return index(directory);
  const path = resolve(main, directory);
  return withExtension(path, extensions) ?? index(path) ?? index(directory);
}

/** A search has a `kind`, 'import' or 'require', the `extensions` to try, and says whether it `isFromTypeScript`. */
function fileAt(specifier, directory, search) {
  const path = resolve(specifier, directory);
  if (search.kind === 'import' && !search.isFromTypeScript) return firstFile([path]);
  const namesDirectory = /(^|\/)\.{0,2}$/.test(specifier);
  const file = namesDirectory ? undefined : withExtension(path, search.extensions);
  // TypeScript names a file by the one that it would be compiled to.
  if (!file && search.isFromTypeScript && /\.[cm]?js$/.test(path)) return firstFile([path.replace(/js$/, 'ts')]);
  return file ?? mainOf(path, search.extensions);
}

function packageFolders(directory) {
  const usable = ancestors(directory).filter((folder) => !folder.endsWith('/node_modules'));
  return usable.map((folder) => resolve('node_modules', folder));
}

function fileInPackage(specifier, directory, search) {
  const [, name, rest] = /^((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(specifier);
  const own = packages.manifestAbove(directory);
  if (own?.name === name && own.exports != null)
    return firstFile([packages.exportedPath(own, `.${rest}`, search.kind)]);
  const extraFolders = search.kind === 'require' ? (require('process').env.NODE_PATH ?? '').split(':') : [];
  for (const folder of [...packageFolders(directory), ...extraFolders.filter(Boolean).map((path) => resolve(path))]) {
    const root = resolve(name, folder);
    const manifest = packages.manifestIn(root);
    if (manifest?.exports != null) return firstFile([packages.exportedPath(manifest, `.${rest}`, search.kind)]);
    const isMainImport = rest === '' && search.kind === 'import';
    const file = isMainImport ? mainOf(root, search.extensions) : fileAt(specifier, folder, search);
    if (file) return file;
  }
  return undefined;
}

function notFound(specifier, parent, search) {
  const { coded } = require('runtime/errors');
  if (specifier.startsWith('node:'))
    return coded(Error, 'ERR_UNKNOWN_BUILTIN_MODULE', `No such built-in module: ${specifier}`);
  let hint = '';
  if (!isPath(specifier)) {
    hint =
      '\nNothing can be installed here, so a package must already be in node_modules. For tests, there is node:test.';
  } else if (search.kind === 'import') {
    const meant = fileAt(specifier, dirname(parent), { ...search, isFromTypeScript: true });
    if (meant) hint = `\nAn import names the whole file. Did you mean ${meant}?`;
  }
  if (search.kind === 'require') {
    const error = coded(
      Error,
      'MODULE_NOT_FOUND',
      `Cannot find module '${specifier}'\nRequire stack:\n- ${parent}${hint}`,
    );
    return Object.assign(error, { requireStack: [parent] });
  }
  const what = isPath(specifier) ? `module '${resolve(specifier, dirname(parent))}'` : `package '${specifier}'`;
  return coded(Error, 'ERR_MODULE_NOT_FOUND', `Cannot find ${what} imported from ${parent}${hint}`);
}

/** The real path of the file, or `node:NAME` for a built-in module. `parent` is the path of the file that asks. */
function find(specifier, parent, kind, extensions = USUAL_EXTENSIONS) {
  const directory = dirname(parent);
  const name = specifier.startsWith('#') ? packages.importedName(specifier, directory, kind) : specifier;
  const builtin = builtinName(name);
  if (builtin) return `node:${builtin}`;
  const search = { kind, extensions, isFromTypeScript: TYPESCRIPT.test(parent) };
  const file = isPath(name) ? fileAt(name, directory, search) : fileInPackage(name, directory, search);
  if (!file) throw notFound(name, parent, search);
  return native.realpath(file);
}

module.exports = { TYPESCRIPT, builtinName, find, packageFolders };
