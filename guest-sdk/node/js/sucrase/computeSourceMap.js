// Sucrase's own needs another package. No source map is asked for.
