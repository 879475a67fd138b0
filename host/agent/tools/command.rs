//! What all tools that run something share: the time that a call asks for, and the words for its result.

use super::files::unchanged;
use super::{Applied, CommandTime};
use crate::common::Result;
use crate::common::units::{Fuel, Typed};
use crate::executor::{Execute, Kept, Request};

/// Runs a request for the time that was `asked`, within what `time` allows. The output is not cut.
pub(crate) fn run_command(
    executor: &dyn Execute,
    request: Request,
    asked: Option<Typed>,
    time: CommandTime,
) -> Result<Applied> {
    // So that what Python and C programs have printed survives a time-out.
    let mut request = request.env("PYTHONUNBUFFERED", "1").env("_STDBUF_O", "L");
    let asked = match read_time(asked) {
        Ok(asked) => asked,
        Err(problem) => return Ok(unchanged(Err(problem))),
    };
    request.limits.time = time.limit(asked);
    let mut ran = executor.execute(&request)?;
    let [stdout, stderr] =
        [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned());
    let notice = ran.notice.as_ref().filter(|notice| !stderr.ends_with(*notice)).map(|notice| format!("[{notice}]"));
    let stderr = (!stderr.is_empty()).then(|| format!("[stderr]\n{stderr}"));
    let ending = format!("[exit code {}, after {:.3}s]", ran.exit_code, Fuel(ran.fuel).seconds());
    let hint = time.hint(asked, Fuel(ran.fuel));
    if let Some(hint) = &hint {
        // An MCP client may show its model only the execution's fields.
        ran.notice = Some(ran.notice.map_or(hint.clone(), |notice| format!("{notice}. {hint}")));
    }
    let hint = hint.map(|hint| format!("[{hint}]"));
    let parts = [Some(stdout).filter(|stdout| !stdout.is_empty()), stderr, notice, hint, Some(ending)];
    let output = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    Ok(Applied {
        output: if ran.exit_code == 0 { Ok(output) } else { Err(output) },
        files: Some(Kept::by(&ran)),
        execution: Some(ran),
    })
}

/// A bare number counts seconds.
fn read_time(asked: Option<Typed>) -> Result<Option<Fuel>, String> {
    let Some(time) = asked.as_ref().map(Typed::to_string).filter(|time| !time.is_empty()) else {
        return Ok(None);
    };
    time.parse().or_else(|problem| format!("{time}s").parse().map_err(|_| problem)).map(Some)
}
