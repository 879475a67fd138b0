// Node.js's DOMException, whose module takes other parameters than the rest.

const { privateSymbols } = require('bindings/util');

const body = native.loadLibrary('internal/per_context/domexception');
body(exports, require.primordials(), privateSymbols, require('bindings/symbols'));
