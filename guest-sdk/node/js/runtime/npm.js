// The part of `npm` that needs no network: running the scripts of package.json.

const { spawnSync } = require('child_process');
const process = require('process');
const { os } = require('bindings/constants');
const { ancestors, kindOf, readText, resolve } = require('runtime/paths');
const { packageFolders } = require('runtime/resolver');

const SCRIPT_COMMANDS = { __proto__: null, start: 'start', t: 'test', test: 'test' };
const QUIET_FLAGS = ['-s', '--silent', '-q', '--quiet'];

function fail(message) {
  native.writeText(2, `npm: ${message}\n`);
  process.exit(1);
}

function quote(arg) {
  return `'${arg.replaceAll("'", "'\\''")}'`;
}

/** Ends this process if the command fails. */
function runInShell(command, directory, variables) {
  const folders = packageFolders(directory).map((folder) => `${folder}/.bin`);
  const env = { ...process.env, ...variables, PATH: [...folders, process.env.PATH].join(':') };
  const { error, status, signal } = spawnSync(command, { shell: true, cwd: directory, env, stdio: 'inherit' });
  if (error) fail(error.message);
  if (status !== 0) process.exit(status ?? 128 + os.signals[signal]);
}

function runScript(name, args, isQuiet) {
  const directory = ancestors(process.cwd()).find((folder) => kindOf(`${folder}/package.json`));
  if (!directory) fail('there is no package.json in this folder or above it');
  const manifest = JSON.parse(readText(resolve('package.json', directory)));
  const scripts = { __proto__: null, ...manifest.scripts };
  if (!(name in scripts))
    fail(`name one of the scripts in package.json: ${Object.keys(scripts).join(', ') || 'it has none'}`);
  for (const event of [`pre${name}`, name, `post${name}`].filter((it) => it in scripts)) {
    const command = [scripts[event], ...(event === name ? args.map(quote) : [])].join(' ');
    if (!isQuiet) native.writeText(1, `\n> ${event}\n> ${command}\n\n`);
    const { name: npm_package_name, version: npm_package_version } = manifest;
    runInShell(command, directory, { npm_lifecycle_event: event, npm_package_name, npm_package_version });
  }
}

function runPackageCommand(name, args) {
  const path = packageFolders(process.cwd())
    .map((folder) => `${folder}/.bin/${name}`)
    .find(kindOf);
  if (!path)
    fail(
      `${name} is not in node_modules/.bin, and nothing can be installed here; node itself runs .ts files and tests`,
    );
  runInShell([path, ...args].map(quote).join(' '), process.cwd(), {});
}

exports.run = ([program, ...args]) => {
  if (program.endsWith('npx')) return runPackageCommand(args[0] ?? fail('npx needs a command'), args.slice(1));
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const [command, ...words] = args.slice(0, end).filter((arg) => !QUIET_FLAGS.includes(arg));
  const isRun = command === 'run' || command === 'run-script';
  if (!isRun && !(command in SCRIPT_COMMANDS)) {
    fail(
      'there is no network, so this npm has only `test`, `start` and `run`; packages must already be in node_modules',
    );
  }
  const flag = words.find((word) => word.startsWith('-'));
  if (flag) fail(`unknown option ${flag}; put a script's own options after --`);
  const name = isRun ? words.shift() : SCRIPT_COMMANDS[command];
  const isQuiet = args.slice(0, end).some((arg) => QUIET_FLAGS.includes(arg));
  return runScript(name, [...words, ...args.slice(end + 1)], isQuiet);
};
