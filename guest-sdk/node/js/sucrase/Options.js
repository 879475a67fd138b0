// Sucrase's own needs another package, to check options that are fixed here.

exports.validateOptions = () => {};
