// What modules tell each other without loading each other.

/** Once a program has seen `process.stdout`, it may have replaced its `write`, so the console must go through it. */
exports.areStreamsInUse = false;
