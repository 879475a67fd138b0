// Reads by path: from the server, or in a report from the page itself.

const packedReport = document.getElementById("forkflush-report");
const isReport = packedReport !== null;
const report = isReport && unpack(packedReport.textContent);
const MAX_REMEMBERED = 2000;
/** Trees and blobs never change. */
const remembered = new Map();

function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function read(...parts) {
  const path = parts.join("/");
  const value = isReport
    ? ((await report)[path] ?? { error: "this part is not in the report; `forkflush view` has everything" })
    : await (await fetch(`api/${parts.map(encodeURIComponent).join("/")}`)).json();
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

const readBlob = (blob) => readOnce("blob", blob.id, blob.size);
const readText = async (blob) => (blob ? ((await readBlob(blob)).text ?? "[not text]") : "");

/** A map from each name to its entry. A report takes a unique prefix too, as the server does. */
async function readTree(id) {
  const matches = isReport && id.length < 64 ? Object.keys(await report).filter((path) => path.startsWith(`tree/${id}`)) : [];
  return new Map(await readOnce("tree", matches.length === 1 ? matches[0].slice("tree/".length) : id));
}
