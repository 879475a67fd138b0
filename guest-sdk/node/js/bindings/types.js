// The tests of `util.types`.

const { classOf } = native;

/** Each test, with QuickJS's names for the classes that pass it. */
const TESTS = {
  isAnyArrayBuffer: ['ArrayBuffer', 'SharedArrayBuffer'],
  isArgumentsObject: ['Arguments'],
  isArrayBuffer: ['ArrayBuffer'],
  isAsyncFunction: ['AsyncFunction', 'AsyncGeneratorFunction'],
  isBigIntObject: ['BigInt'],
  isBooleanObject: ['Boolean'],
  isBoxedPrimitive: ['BigInt', 'Boolean', 'Number', 'String', 'Symbol'],
  isDataView: ['DataView'],
  isDate: ['Date'],
  isEventTarget: [],
  isExternal: [],
  isGeneratorFunction: ['GeneratorFunction', 'AsyncGeneratorFunction'],
  isGeneratorObject: ['Generator', 'AsyncGenerator'],
  isMap: ['Map'],
  isMapIterator: ['Map Iterator'],
  isModuleNamespaceObject: ['Module'],
  isNativeError: ['Error'],
  isNumberObject: ['Number'],
  isPromise: ['Promise'],
  isProxy: ['Proxy'],
  isRegExp: ['RegExp'],
  isSet: ['Set'],
  isSetIterator: ['Set Iterator'],
  isSharedArrayBuffer: ['SharedArrayBuffer'],
  isStringObject: ['String'],
  isSymbolObject: ['Symbol'],
  isWeakMap: ['WeakMap'],
  isWeakSet: ['WeakSet'],
};

for (const [name, classes] of Object.entries(TESTS)) exports[name] = (value) => classes.includes(classOf(value));
