// Reads package.json, and follows its `exports` and `imports`.

const { ancestors, kindOf, readText, resolve } = require('runtime/paths');

const manifests = new Map();

function failure(code, message) {
  return require('runtime/errors').coded(Error, code, message);
}

/** The package.json of this very directory, or nothing. */
function manifestIn(directory) {
  if (!manifests.has(directory)) {
    const path = resolve('package.json', directory);
    if (kindOf(path) !== 'file') return undefined;
    try {
      const { name, type, main, exports, imports } = JSON.parse(readText(path));
      manifests.set(directory, { directory, path, name, type, main, exports, imports });
    } catch (error) {
      throw failure('ERR_INVALID_PACKAGE_CONFIG', `Invalid package config ${path}: ${error.message}`);
    }
  }
  return manifests.get(directory);
}

/** The package.json that governs a directory, or nothing. */
function manifestAbove(start) {
  for (const directory of ancestors(start)) {
    if (directory.endsWith('/node_modules')) break;
    const manifest = manifestIn(directory);
    if (manifest) return manifest;
  }
  return undefined;
}

/** The first target whose conditions hold. It is null if the package forbids one, and undefined if none fits. */
function chooseTarget(target, conditions) {
  if (typeof target === 'string' || target === null) return target;
  for (const [condition, choice] of Object.entries(target)) {
    if (!Array.isArray(target) && condition !== 'default' && !conditions.includes(condition)) continue;
    const chosen = chooseTarget(choice, conditions);
    if (chosen !== undefined) return chosen;
  }
  return undefined;
}

/** Looks a name up in a map whose keys may have one `*`. The key with the most before its `*` wins. */
function lookUp(map, name, kind) {
  const conditions = ['node', 'module-sync', kind, ...require('runtime/options').values['--conditions']];
  if (Object.hasOwn(map, name)) return chooseTarget(map[name], conditions);
  const patterns = Object.keys(map).filter((key) => key.includes('*'));
  patterns.sort((left, right) => right.indexOf('*') - left.indexOf('*') || right.length - left.length);
  for (const pattern of patterns) {
    const [start, end] = pattern.split('*');
    if (name.length >= pattern.length && name.startsWith(start) && name.endsWith(end)) {
      const matched = name.slice(start.length, name.length - end.length);
      return chooseTarget(map[pattern], conditions)?.replaceAll('*', () => matched);
    }
  }
  return undefined;
}

/** The path that a package exports as `.` or `./name`. The kind is 'import' or 'require'. */
function exportedPath(manifest, subpath, kind) {
  const { exports, path } = manifest;
  const hasSubpaths = typeof exports === 'object' && Object.keys(exports).some((key) => key.startsWith('.'));
  const target = lookUp(hasSubpaths ? exports : { '.': exports }, subpath, kind);
  if (!target) {
    const problem =
      subpath === '.' ? 'No "exports" main defined' : `Package subpath '${subpath}' is not defined by "exports"`;
    throw failure('ERR_PACKAGE_PATH_NOT_EXPORTED', `${problem} in ${path}`);
  }
  if (!target.startsWith('./'))
    throw failure('ERR_INVALID_PACKAGE_TARGET', `Invalid "exports" target "${target}" in ${path}`);
  return resolve(target, manifest.directory);
}

/** What a name such as `#config` stands for: an absolute path, or the name of a package. */
function importedName(name, directory, kind) {
  const manifest = manifestAbove(directory);
  const target = manifest?.imports && lookUp(manifest.imports, name, kind);
  if (!target) throw failure('ERR_PACKAGE_IMPORT_NOT_DEFINED', `Package import specifier "${name}" is not defined`);
  return target.startsWith('./') ? resolve(target, manifest.directory) : target;
}

module.exports = { exportedPath, importedName, manifestAbove, manifestIn };
