// The view of a snapshot's files.

const MAX_LISTED_FILES = 2000;

const filesUrl = (run, snapshot, path) => url("run", run.run, "files", snapshot, { path });

async function filesView(run, snapshot = bestName(run)) {
  const picker = snapshotPicker(run, [["Snapshot", snapshot]], (name) => filesUrl(run, name));
  const path = currentRoute().options.path?.split("/").filter(Boolean) ?? [];
  return [picker, await orNotice(() => fileBrowser(run, snapshot, path))];
}

/**
 * Follows a path, which is a list of names, from the root of a snapshot. Returns the last `folder` on the path, that
 * folder's `entries`, and the name of the `chosen` file. That is the folder's first file if the path names none.
 */
async function followPath(snapshotId, path) {
  let entries = await readTree(snapshotId);
  const folder = [];
  let chosen;
  for (const name of path) {
    if (!entries.has(name)) throw new Error(`this snapshot has no ${path.join("/")}`);
    const { dir } = entries.get(name);
    if (dir) {
      entries = await readTree(dir);
      folder.push(name);
    } else {
      chosen = name;
    }
  }
  chosen ??= [...entries].find(([, entry]) => entry.file)?.[0];
  return { folder, entries, chosen };
}

async function fileContents(name, entry) {
  if (!entry.file) return h("p.quiet", `It is ${describeEntry(entry)}.`);
  const { text, is_cut } = await readBlob(entry.file.blob);
  if (text == null) return h("p.quiet", "It is not text.");
  return listing(is_cut && "Only its first MiB is shown.", name, text);
}

/** A folder's list beside one file. `snapshot` is a name or an id, and the links use it as it is given. */
async function fileBrowser(run, snapshot, path) {
  const [id] = await pinSnapshots(run, snapshot);
  const { folder, entries, chosen } = await followPath(id, path);
  const pathLink = (names, text, isChosen) =>
    h("a", { href: filesUrl(run, snapshot, names.join("/")), "aria-current": isChosen && "true" }, text);
  const items = [...entries].slice(0, MAX_LISTED_FILES).map(([name, entry]) => {
    const size = entry.file && quiet(formatBytes(entry.file.blob.size));
    return h("li", pathLink([...folder, name], entry.dir ? `${name}/` : name, name === chosen), size);
  });
  const parentItem = folder.length > 0 && h("li", pathLink(folder.slice(0, -1), "../", false));
  const unlisted = entries.size - MAX_LISTED_FILES;
  const folderCard = card(
    ["/workspace", ...folder].join("/"),
    null,
    h("ul.files", parentItem, items),
    unlisted > 0 && quiet(`and ${formatInteger(unlisted)} more`),
  );
  if (!chosen) return h("div.sidebar", folderCard, card("No file here", null));

  const changesLink = link(diffUrl(run, "start", snapshot), "changes since the start");
  const contents = await orNotice(() => fileContents(chosen, entries.get(chosen)));
  return h("div.sidebar", folderCard, card([...folder, chosen].join("/"), changesLink, contents));
}
