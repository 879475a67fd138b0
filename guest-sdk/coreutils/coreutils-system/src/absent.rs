//! The commands for things that the sandbox does not have.

use std::fs;

use support::{Args, command, flag, operands, operands_of};
use uucore::clap_localization::handle_clap_result;
use uucore::display::Quotable;
use uucore::error::{FromIo, UResult, USimpleError};

pub fn df(_: Args) -> UResult<()> {
    Err(USimpleError::new(
        1,
        "not supported in the sandbox, which has no disk to report on; `du` gives the size of files",
    ))
}

pub fn mkfifo(_: Args) -> UResult<()> {
    Err(USimpleError::new(1, "named pipes are not supported in the sandbox; use `|`, `<(...)` or a file"))
}

/// No write is ever held back, so this only checks that the files exist.
pub fn sync(args: Args) -> UResult<()> {
    let command = command("sync", "Do nothing, since no write is held back");
    let matches = handle_clap_result(command.args([flag('d', "data"), flag('f', "file-system"), operands()]), args)?;
    for file in operands_of(&matches) {
        fs::metadata(file).map_err_context(|| format!("error opening {}", file.quote()))?;
    }
    Ok(())
}
