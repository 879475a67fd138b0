//! `ulimit`, `umask` and `times`.

use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::flags::Flags;
use super::integer;
use crate::run::minutes_and_seconds;
use crate::state::Shell;
use crate::stop::{Flow, failure};
use crate::sys;

/// The letter, the title and the value of each limit that `ulimit` knows.
const LIMITS: [(u8, &str, &str); 10] = [
    (b'c', "core file size              (blocks, -c)", "0"),
    (b'd', "data seg size               (kbytes, -d)", "unlimited"),
    (b'f', "file size                   (blocks, -f)", "unlimited"),
    (b'l', "max locked memory           (kbytes, -l)", "unlimited"),
    (b'm', "max memory size             (kbytes, -m)", "unlimited"),
    (b'n', "open files                          (-n)", "4096"),
    (b's', "stack size                  (kbytes, -s)", "262144"),
    (b't', "cpu time                   (seconds, -t)", "unlimited"),
    (b'u', "max user processes                  (-u)", "unlimited"),
    (b'v', "virtual memory              (kbytes, -v)", "unlimited"),
];

/// `ulimit`. The sandbox's limits cannot be changed from inside. People habitually raise the stack limit before they
/// start a program, so setting a limit succeeds. A limit that was meant to stop a program gets a warning.
pub fn ulimit(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let letters = LIMITS.map(|(letter, ..)| letter);
    let flags = Flags::parse(arguments, &format!("aHS{}", letters.as_bstr()))?;
    if flags.has(b'a') {
        return shell.print_lines(LIMITS.map(|(_, title, value)| format!("{title} {value}")));
    }
    let chosen = flags.last_of(&letters).unwrap_or(b'f');
    let Some(value) = flags.operands.first() else {
        return shell.print_lines(LIMITS.iter().filter(|(letter, ..)| *letter == chosen).map(|(.., value)| value));
    };
    if integer(value).is_none_or(|number| number < 0) && !matches!(value.as_slice(), b"unlimited" | b"hard" | b"soft") {
        return Err(failure(format!("{value}: invalid number")));
    }
    if integer(value).is_some() && !b"cns".contains(&chosen) {
        shell.report(format!(
            "ulimit: warning: -{} has no effect here; `timeout` can limit a command",
            char::from(chosen)
        ));
    }
    Ok(0)
}

pub fn umask(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "pS")?;
    if let Some(mode) = flags.operands.first() {
        let mask = match mode.first() {
            Some(b'0'..=b'9') => u32::from_str_radix(&mode.to_str_lossy(), 8).ok().filter(|mask| *mask <= 0o7777),
            _ => apply_symbolic(mode, !shell.umask).map(|allowed| !allowed),
        };
        shell.umask = mask.ok_or_else(|| failure(format!("{mode}: invalid mode")))? & 0o777;
        if !flags.has(b'S') {
            return Ok(0);
        }
    }
    let allowed = |shift: u32| {
        let letters = [('r', 4), ('w', 2), ('x', 1)].into_iter().filter(|(_, bit)| (shell.umask >> shift) & bit == 0);
        letters.map(|(letter, _)| letter).collect::<String>()
    };
    let command = if flags.has(b'p') { "umask " } else { "" };
    shell.print(match flags.has(b'S') {
        true => format!("u={},g={},o={}\n", allowed(6), allowed(3), allowed(0)),
        false => format!("{command}{:04o}\n", shell.umask),
    })
}

/// Changes the bits of a mode by clauses such as `u=rwx,go-w`.
fn apply_symbolic(clauses: &[u8], mut mode: u32) -> Option<u32> {
    let bits = |letters: &[u8], known: &[(u8, u32)]| {
        let each = letters.iter().map(|letter| known.iter().find(|(known, _)| known == letter).map(|(_, bits)| *bits));
        each.into_iter().try_fold(0, |all, bits| Some(all | bits?))
    };
    for clause in clauses.split_str(",") {
        let sign = clause.find_byteset(b"+-=")?;
        let users = bits(&clause[..sign], &[(b'u', 0o700), (b'g', 0o070), (b'o', 0o007), (b'a', 0o777)])?;
        let users = if users == 0 { 0o777 } else { users };
        let chosen = users & bits(&clause[sign + 1..], &[(b'r', 0o444), (b'w', 0o222), (b'x', 0o111)])?;
        mode = match clause[sign] {
            b'+' => mode | chosen,
            b'-' => mode & !chosen,
            _ => (mode & !users) | chosen,
        };
    }
    Some(mode)
}

pub fn times(shell: &mut Shell, _: &[BString]) -> Flow {
    let system = minutes_and_seconds(Duration::ZERO, 3);
    shell.print_lines(sys::cpu_times().map(|user| format!("{} {system}", minutes_and_seconds(user, 3))))
}
