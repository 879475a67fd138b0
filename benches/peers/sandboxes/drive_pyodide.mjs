// Answers the requests of `peer.rs` with Pyodide. A sandbox is an instance of it.
// Its snapshots of memory are a private feature, so the names with an underscore may change with its version.

import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { loadPyodide } from "pyodide";

let pyodide;
let printed;
const options = { _makeSnapshot: true, stdout: (line) => (printed += `${line}\n`) };

async function serve({ call, code, path }) {
  if (call === "start") {
    pyodide = await loadPyodide(options);
  } else if (call === "restore") {
    pyodide = await loadPyodide({ ...options, _loadSnapshot: new Uint8Array(readFileSync(path)) });
  } else if (call === "save") {
    writeFileSync(path, pyodide.makeMemorySnapshot());
  }
  if (code !== undefined) {
    pyodide.runPython(code);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  printed = "";
  const began = performance.now();
  try {
    await serve(request);
    console.log(JSON.stringify({ seconds: (performance.now() - began) / 1000, printed }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
