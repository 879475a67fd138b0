// The difference between two snapshots. Whatever makes two files differ is either shown or described.

const MAX_CHANGED_FILES = 300;
const UNFOLDED_FILES = 8;

const diffUrl = (run, before, after) => url("run", run.run, "diff", before, after);

/**
 * The files that differ between a pair of trees, each as `{path, entries: [before, after]}`. The search stops soon
 * after `MAX_CHANGED_FILES`, and does not open folders that are equal.
 */
async function changesBetween(trees, folder = "", changes = []) {
  if (trees[0] === trees[1]) return changes;
  const sides = await Promise.all(trees.map((id) => (id ? readTree(id) : new Map())));
  // An empty folder that is added or removed has no file that would show the change.
  if (folder && sides.every((side) => side.size === 0)) {
    changes.push({ path: folder, entries: trees.map((dir) => dir && { dir }) });
  }
  const names = new Set(sides.flatMap((side) => [...side.keys()]));
  for (const name of [...names].sort()) {
    const entries = sides.map((side) => side.get(name));
    if (changes.length > MAX_CHANGED_FILES || JSON.stringify(entries[0]) === JSON.stringify(entries[1])) continue;
    const files = entries.map((entry) => (entry?.dir ? undefined : entry));
    if (files.some(Boolean)) changes.push({ path: folder + name, entries: files });
    const subtrees = entries.map((entry) => entry?.dir);
    await changesBetween(subtrees, `${folder}${name}/`, changes);
  }
  return changes;
}

function describeEntry(entry) {
  if (entry.dir) return "an empty folder";
  if (!entry.file) return `a symlink to ${entry.symlink}`;
  return entry.file.executable ? "an executable file" : "a plain file";
}

/** Sentences on what a diff of the lines cannot show. `contents` are the texts of the two `entries`. */
function remarksOn(entries, contents) {
  const kinds = entries.filter(Boolean).map(describeEntry);
  const blobs = entries.map((entry) => entry?.file?.blob);
  const remarks = [];
  if (kinds.length === 2 && kinds[0] !== kinds[1]) remarks.push(`It was ${kinds[0]}, and is now ${kinds[1]}.`);
  if (kinds.length === 1 && kinds[0] !== "a plain file") remarks.push(`It ${entries[1] ? "is" : "was"} ${kinds[0]}.`);
  if (blobs[0]?.id === blobs[1]?.id) return remarks;

  const sizes = blobs
    .filter(Boolean)
    .map(({ size }) => counted(size, "byte"))
    .join(", then ");
  const hasTwoFiles = blobs.every(Boolean);
  const hasSameText = contents[0].text === contents[1].text;
  if (contents.some(({ text }) => text == null)) {
    remarks.push(hasTwoFiles ? `The contents differ, but are not text (${sizes}).` : `It is not text (${sizes}).`);
  } else if (contents.some(({ is_cut }) => is_cut)) {
    remarks.push(
      hasSameText
        ? `The contents differ after the first MiB, which is all that is compared (${sizes}).`
        : `Only the first MiB is compared (${sizes}).`,
    );
  } else if (hasSameText) {
    remarks.push(hasTwoFiles ? `The contents differ in bytes that are not UTF-8 (${sizes}).` : "The file is empty.");
  }
  return remarks;
}

async function fileDiff({ path, entries }) {
  const contents = await Promise.all(entries.map((entry) => (entry?.file ? readBlob(entry.file.blob) : { text: "" })));
  const title = [path, !entries[0] && " (new)", !entries[1] && " (removed)"];
  const remarks = remarksOn(entries, contents).map((text) => h("div.remark", text));
  // The last line of a text that was cut does not end the file, so it must not be noted as lacking a newline.
  const [before, after] = contents.map(({ text, is_cut }) => (is_cut ? text?.replace(/\n?$/, "\n") : text));
  if (before == null || after == null || before === after) return codeBlock(title, [], remarks);
  return textDiff(title, path, before, after, remarks);
}

async function snapshotDiff(before, after) {
  const changes = await changesBetween([before, after]);
  const diffs = changes.slice(0, MAX_CHANGED_FILES).map((change, index) => {
    const makeDiff = () => fileDiff(change);
    return index < UNFOLDED_FILES ? orNotice(makeDiff) : foldable(before + after + change.path, change.path, makeDiff);
  });
  return [
    changes.length === 0 && h("p.quiet", "No file differs."),
    await Promise.all(diffs),
    changes.length > MAX_CHANGED_FILES && notice("More files differ. `forkflush diff` lists them all."),
  ];
}

async function diffView(run, before = "start", after = bestName(run)) {
  const fields = [
    ["From", before],
    ["to", after],
  ];
  const picker = snapshotPicker(run, fields, (...names) => diffUrl(run, ...names));
  const sides = h("span.row", link(filesUrl(run, before), "files before"), link(filesUrl(run, after), "files after"));
  const diff = await orNotice(async () => {
    const [beforeId, afterId] = await pinSnapshots(run, before, after);
    return snapshotDiff(beforeId, afterId);
  });
  return [picker, card(`What changed from ${shortName(before)} to ${shortName(after)}`, sides, diff)];
}
