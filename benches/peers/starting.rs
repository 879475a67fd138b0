//! Short programs, in a warm process and as whole processes.

use forkflush::Request;

use crate::measure::{Figure, race, row, row_without_peer, timed};
use crate::place::output;
use crate::{Place, Result};

const BUBBLEWRAP: &str = "--unshare-all --ro-bind / / --dev /dev --tmpfs /tmp /bin/true";
const PIPELINE: &str = "echo hi | wc -c";
const LOOP: &str = "sum(i * i % 7 for i in range(3_000_000))";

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

    let python = place.python()?;
    let scripts = [
        ("`python -c pass`", "python", &*python, "pass", 40, Some(30.0)),
        ("`echo hi \\| wc -c`", "sh", "bash", PIPELINE, 40, Some(4.0)),
        ("a Python loop", "python", &python, LOOP, 1, None),
    ];
    for (work, program, peer, script, calls, target) in scripts {
        let request = Request::new(place.empty, [program, "-c", script]);
        // Without -S, its time depends on the packages that the machine happens to have.
        let mut native = place.command(peer, if program == "python" { "-S -c" } else { "-c" });
        assert_eq!(place.run(&request)?.stdout, output(native.arg(script))?.as_bytes());
        let times =
            race([(calls, &mut |_| place.run(&request).map(drop)), (calls, &mut |_| output(&mut native).map(drop))])?;
        row(work, if program == "python" { "`python3 -S`" } else { peer }, times, target);
    }
    Ok(())
}

pub fn whole_processes(place: &Place) -> Result<()> {
    let (python, exec) = (place.python()?, || place.forkflush("exec -- python -c pass"));
    let times =
        race([(10, &mut |_| output(&mut exec()).map(drop)), (10, &mut |_| place.native(&python, "-S -c pass"))])?;
    row("`forkflush exec -- python -c pass`, as a process", "`python3 -S`", times, None);
    let first = timed(|| output(exec().env("FORKFLUSH_CACHE", place.path("empty-cache"))).map(drop))?;
    row_without_peer("the same, from an empty cache", &first.shown());
    Ok(())
}
