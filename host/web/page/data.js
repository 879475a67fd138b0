// Reads the page's data by path, such as `run/ID/branches/0`: from the server or, in a report, from the page itself.

const packedReport = document.getElementById("forkflush-report");
const isReport = packedReport !== null;
/** In a report, a promise of an object with the value of each path. */
const report = isReport && unpack(packedReport.textContent);
const MAX_CACHED = 2000;
/** The same as in `lists.rs`. */
const CHUNK_LENGTH = 5000;
/** Values by path. Trees and blobs never change, and lists only grow. */
const cache = new Map();

function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

class ServerGone extends Error {
  message = "the server does not answer; `forkflush view` starts it again";
}

async function readFromServer(parts, signal) {
  let value;
  try {
    const response = await fetch(`api/${parts.map(encodeURIComponent).join("/")}`, { signal });
    value = await response.json();
  } catch {
    throw new ServerGone();
  }
  if (value.error) throw new Error(value.error);
  return value;
}

async function read(...parts) {
  if (!isReport) return readFromServer(parts);
  const value = (await report)[parts.join("/")];
  if (value == null) throw new Error("this part is not in the report; `forkflush view` has everything");
  if (value.error) throw new Error(value.error);
  return value;
}

async function readCached(...parts) {
  const path = parts.join("/");
  if (cache.size > MAX_CACHED) cache.clear();
  const value = cache.get(path) ?? (await read(...parts));
  cache.set(path, value);
  return value;
}

/** The first `count` rows of one of a run's lists. A list only grows, so a chunk is read again only for more rows. */
async function readList(run, name, count) {
  const readChunk = async (index) => {
    const parts = ["run", run.run, name, index];
    const path = parts.join("/");
    const length = Math.min(CHUNK_LENGTH, count - index * CHUNK_LENGTH);
    if (cache.get(path)?.length < length) cache.delete(path);
    return (await readCached(...parts)).slice(0, length);
  };
  const chunks = Array.from({ length: Math.ceil(count / CHUNK_LENGTH) }, (_, index) => readChunk(index));
  return (await Promise.all(chunks)).flat();
}

const readBlob = (blob) => readCached("blob", blob.id, blob.size);

async function readText(blob) {
  if (!blob) return "";
  const { text } = await readBlob(blob);
  return text ?? "[not text]";
}

/** A folder, as a map from each name to its entry. `id` may be a unique prefix, in a report as on the server. */
async function readTree(id) {
  let wholeId = id;
  if (isReport && id.length < 64) {
    const matches = Object.keys(await report).filter((path) => path.startsWith(`tree/${id}`));
    if (matches.length === 1) wholeId = matches[0].slice("tree/".length);
  }
  return new Map(await readCached("tree", wholeId));
}
