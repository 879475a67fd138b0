// Reads by path: from the server, or in a report from the page itself.

const packedReport = document.getElementById("forkflush-report");
const isReport = packedReport !== null;
const report = isReport && unpack(packedReport.textContent);
const MAX_REMEMBERED = 2000;
const CHUNK_LENGTH = 5000;
/** Trees and blobs never change, and lists only grow. */
const remembered = new Map();

function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

class ServerGone extends Error {
  message = "the server does not answer; `forkflush view` starts it again";
}

async function readFromServer(parts, signal) {
  let value;
  try {
    value = await (await fetch(`api/${parts.map(encodeURIComponent).join("/")}`, { signal })).json();
  } catch {
    throw new ServerGone();
  }
  if (value.error) throw new Error(value.error);
  return value;
}

async function read(...parts) {
  if (!isReport) return readFromServer(parts);
  const value = (await report)[parts.join("/")] ?? {
    error: "this part is not in the report; `forkflush view` has everything",
  };
  if (value.error) throw new Error(value.error);
  return value;
}

async function readOnce(...parts) {
  const path = parts.join("/");
  if (remembered.size > MAX_REMEMBERED) remembered.clear();
  const value = remembered.get(path) ?? (await read(...parts));
  remembered.set(path, value);
  return value;
}

/** The first `count` rows of one of a run's lists. These only grow, so a chunk is read again only for more rows. */
async function readList(run, name, count) {
  const chunk = async (_, number) => {
    const [parts, length] = [["run", run.run, name, number], Math.min(CHUNK_LENGTH, count - number * CHUNK_LENGTH)];
    if (remembered.get(parts.join("/"))?.length < length) remembered.delete(parts.join("/"));
    return (await readOnce(...parts)).slice(0, length);
  };
  return (await Promise.all(Array.from({ length: Math.ceil(count / CHUNK_LENGTH) }, chunk))).flat();
}

const readBlob = (blob) => readOnce("blob", blob.id, blob.size);
const readText = async (blob) => (blob ? ((await readBlob(blob)).text ?? "[not text]") : "");

/** A map from each name to its entry. A report takes a unique prefix too, as the server does. */
async function readTree(id) {
  const matches =
    isReport && id.length < 64 ? Object.keys(await report).filter((path) => path.startsWith(`tree/${id}`)) : [];
  return new Map(await readOnce("tree", matches.length === 1 ? matches[0].slice("tree/".length) : id));
}
