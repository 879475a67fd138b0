// The names of a run's snapshots, such as `best` or `1.2`. They mean the same as after `RUN:` on the command line.

/** The id of the snapshot that a name stands for. */
async function resolveSnapshot(run, name) {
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
  if (!branch.best_snapshot) {
    throw new Error(`branch ${name} has no valid submission of its own; its last files are \`${name}:workspace\``);
  }
  return branch.best_snapshot;
}

/** Looks among the drawn branches first, since a report that is cut to size may have a branch only there. */
function readBranch(run, name) {
  return drawnBranches(run).find(({ branch }) => branch === name) ?? read("run", run.run, "branch", name);
}

/** The ids for some names. In a live run a name moves on to other files, but the page keeps those being read. */
async function pinSnapshots(run, ...names) {
  const ids = await Promise.all(names.map((name) => resolveSnapshot(run, name)));
  return pinForVisit(names.join(), ids.join(), () => ids);
}

const bestName = (run) => (run.best ? "best" : "start");
/** Abbreviates a name that is a snapshot's id. */
const shortName = (name) => (/^[0-9a-f]+$/.test(name) ? name.slice(0, 10) : name);

/** A form for the names of snapshots. Each field is `[label, name]`. `urlOf` gives the view of the typed names. */
function snapshotPicker(run, fields, urlOf) {
  const input = (value) => h("input", { value, list: "snapshots", required: true, spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    const names = [...event.target.querySelectorAll("input")].map(({ value }) => value.trim());
    const address = urlOf(...names);
    if (address === location.hash) showNewer();
    else location.hash = address;
  };
  const branches = drawnBranches(run).filter((branch) => branch.best_snapshot);
  const suggestions = ["start", "best", ...branches.map(({ branch }) => branch)].map((value) => h("option", { value }));
  return h(
    "form.row",
    { onsubmit },
    fields.map(([title, name]) => h("label.row", title, input(name))),
    h("button", "Show"),
    quiet("start, best, 1.2 for a branch's best, 1.2:workspace for its last files, or a snapshot's id"),
    h("datalist", { id: "snapshots" }, suggestions),
  );
}
