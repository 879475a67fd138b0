// The files of a snapshot.

const MAX_LISTED_FILES = 2000;

const filesUrl = (run, snapshot, path) => url("run", run.run, "files", snapshot, { path });

async function filesView(run, snapshot = bestName(run)) {
  const picker = snapshotPicker(run, [["Snapshot", snapshot]], (name) => filesUrl(run, name));
  return [
    picker,
    await orProblem(() => fileBrowser(run, snapshot, here().options.path?.split("/").filter(Boolean) ?? [])),
  ];
}

/** `snapshot` is a name or an id, and the links keep it. */
async function fileBrowser(run, snapshot, path) {
  const [id] = await snapshotsNamed(run, snapshot);
  let [entries, folder, chosen] = [await readTree(id), [], undefined];
  for (const name of path) {
    if (!entries.has(name)) throw new Error(`this snapshot has no ${path.join("/")}`);
    if (entries.get(name).dir) [entries, folder] = [await readTree(entries.get(name).dir), [...folder, name]];
    else chosen = name;
  }
  chosen ??= [...entries].find(([, entry]) => entry.file)?.[0];
  const to = (names, text, isChosen) =>
    h("a", { href: filesUrl(run, snapshot, names.join("/")), "aria-current": isChosen && "true" }, text);
  const item = ([name, entry]) =>
    h(
      "li",
      to([...folder, name], entry.dir ? `${name}/` : name, name === chosen),
      entry.file && quiet(bytes(entry.file.blob.size)),
    );
  const list = h(
    "ul.files",
    folder.length > 0 && h("li", to(folder.slice(0, -1), "../", false)),
    [...entries].slice(0, MAX_LISTED_FILES).map(item),
  );
  const unlisted = entries.size - MAX_LISTED_FILES;
  const file = async () => {
    const entry = entries.get(chosen);
    if (!entry.file) return h("p.quiet", `It is ${kindOf(entry)}.`);
    const { text, is_cut } = await readBlob(entry.file.blob);
    return text == null
      ? h("p.quiet", "It is not text.")
      : listing(is_cut && "Only its first MiB is shown.", chosen, text);
  };
  return h(
    "div.sidebar",
    card(["/workspace", ...folder].join("/"), null, list, unlisted > 0 && quiet(`and ${whole(unlisted)} more`)),
    chosen
      ? card(
          [...folder, chosen].join("/"),
          link(diffUrl(run, "start", snapshot), "changes since the start"),
          await orProblem(file),
        )
      : card("No file here", null),
  );
}
