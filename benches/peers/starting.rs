//! Measures how long short programs take, both in a running forkflush and as whole processes.

use std::path::{Path, PathBuf};

use forkflush::Request;

use crate::measure::{Side, race, row};
use crate::place::output;
use crate::{Place, Result, installed};

const BUBBLEWRAP: &str = "--unshare-all --ro-bind / / --dev /dev --tmpfs /tmp /bin/true";
pub const PIPELINE: &str = "echo hi | wc -c";
const LOOP: &str = "sum(i * i % 7 for i in range(3_000_000))";
const SAME_PYTHON: &str = "CPython 3.14, with `-S`";
const SYSTEM_PYTHON: &str = "the system's `python3 -S`";

pub fn warm(place: &Place) -> Result<()> {
    let module = wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#)?;
    let nothing = Request::new(place.empty, ["nothing"]).module(module);
    let [ours, sandboxed, bare] = race([
        (2000, &mut |_| place.run(&nothing).map(drop)),
        (40, &mut |_| place.native("bwrap", BUBBLEWRAP)),
        (40, &mut |_| place.native("/bin/true", "")),
    ])?;
    row("start and finish an empty program", "bubblewrap", [ours, sandboxed], 100.0);
    row("the same", "a bare process", [ours, bare], None);

    let request = Request::new(place.empty, ["sh", "-c", PIPELINE]);
    let mut bash = place.command("bash", "-c");
    assert_eq!(place.run(&request)?.stdout, output(bash.arg(PIPELINE))?.as_bytes());
    let times = race([(40, &mut |_| place.run(&request).map(drop)), (40, &mut |_| output(&mut bash).map(drop))])?;
    row("`echo hi \\| wc -c`", "bash", times, 4.0);

    let scripts = [("`python -c pass`", "pass", 40, Some(30.0)), ("a Python loop", LOOP, 1, None)];
    for (work, script, calls, target) in scripts {
        let request = Request::new(place.empty, ["python", "-c", script]);
        against_native_pythons(place, work, script, (calls, &mut |_| place.run(&request).map(drop)), target)?;
    }
    Ok(())
}

pub fn whole_processes(place: &Place) -> Result<()> {
    let work = "`forkflush exec -- python -c pass`, as a process";
    let mut exec = place.forkflush("exec -- python -c pass");
    against_native_pythons(place, work, "pass", (10, &mut |_| output(&mut exec).map(drop)), Some(1.5))
}

fn against_native_pythons(place: &Place, work: &str, script: &str, ours: Side<'_>, target: Option<f64>) -> Result<()> {
    let (same_python, system_python) = (installed::peer_of_small_python()?, PathBuf::from(place.python()?));
    // Without -S, the time would depend on the packages that the machine happens to have.
    let natively = |python: &Path| output(place.command(python, "-S -c").arg(script)).map(drop);
    let (calls, ours) = ours;
    let [ours, same, system] =
        race([(calls, ours), (calls, &mut |_| natively(&same_python)), (calls, &mut |_| natively(&system_python))])?;
    row(work, SAME_PYTHON, [ours, same], target);
    row("the same", SYSTEM_PYTHON, [ours, system], target);
    Ok(())
}
