// The names of snapshots. They mean what they do after `RUN:` in a command.

async function snapshotNamed(run, name) {
  if (name === "start") return run.start.snapshot;
  if (name === "first") return run.first_start;
  if (name === "best") {
    if (!run.best) throw new Error("this run has no valid submission");
    return run.best.snapshot;
  }
  const [, branchName, isWorkspace] = name.match(/^(\d+\.\d+)(:workspace)?$/) ?? [];
  if (!branchName) {
    if (!/^[0-9a-f]{4,64}$/.test(name)) throw new Error(`this run has no snapshot \`${name}\``);
    return name;
  }
  const branch = await readBranch(run, branchName);
  if (isWorkspace) return branch.snapshot;
  if (!branch.best_snapshot)
    throw new Error(`branch ${name} has no valid submission of its own; its last files are \`${name}:workspace\``);
  return branch.best_snapshot;
}

/** A report that is cut to size may have a branch only in the outline. */
const readBranch = (run, name) =>
  drawnBranches(run).find((it) => it.branch === name) ?? read("run", run.run, "branch", name);

/** In a live run a name moves on to other files, but the page stays with those that are being read. */
async function snapshotsNamed(run, ...names) {
  const ids = await Promise.all(names.map((name) => snapshotNamed(run, name)));
  return held(names.join(), ids.join(), () => ids);
}

const bestName = (run) => (run.best ? "best" : "start");
const shortName = (name) => (/^[0-9a-f]+$/.test(name) ? name.slice(0, 10) : name);

/** Each field is a label and a name. `addressOf` gives the view of the names that were typed. */
function snapshotPicker(run, fields, addressOf) {
  const input = (value) => h("input", { value, list: "snapshots", required: true, spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    const address = addressOf(...[...event.target.querySelectorAll("input")].map(({ value }) => value.trim()));
    if (address === location.hash) showNewer();
    else location.hash = address;
  };
  const branches = drawnBranches(run).filter((it) => it.best_snapshot);
  return h(
    "form.row",
    { onsubmit },
    fields.map(([title, name]) => h("label.row", title, input(name))),
    h("button", "Show"),
    quiet("start, best, 1.2 for a branch's best, 1.2:workspace for its last files, or a snapshot's id"),
    h(
      "datalist",
      { id: "snapshots" },
      ["start", "best", ...branches.map((it) => it.branch)].map((value) => h("option", { value })),
    ),
  );
}
