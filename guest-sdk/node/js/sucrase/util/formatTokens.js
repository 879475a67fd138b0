// Sucrase's own needs another package. It is only for debugging Sucrase.
