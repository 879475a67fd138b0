//! The JavaScript library. Its source compresses better than bytecode, so the runtime's set-up compiles it.

use std::fs;
use std::path::Path;

use rquickjs::{Ctx, Function, Module, Result, WriteOptions};

/// Each module's name and source, all ended by NULs. A source exports one function as its default.
const SOURCES: &str = include_str!(concat!(env!("OUT_DIR"), "/library"));
const FOLDER: &str = "/usr/forkflush-node";

pub fn compile(ctx: &Ctx<'_>) -> Result<()> {
    let mut parts = SOURCES.split_terminator('\0');
    while let (Some(name), Some(source)) = (parts.next(), parts.next()) {
        let module = Module::declare(ctx.clone(), format!("node:{name}"), source)?;
        let bytecode = module.write(WriteOptions { strip_source: true, ..WriteOptions::default() })?;
        let path = Path::new(FOLDER).join(format!("{name}.bytecode"));
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, bytecode)?;
    }
    Ok(())
}

#[allow(unsafe_code)]
pub fn load(ctx: Ctx<'_>, name: String) -> Result<Option<Function<'_>>> {
    let bytecode = match fs::read(format!("{FOLDER}/{name}.bytecode")) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        result => result?,
    };
    // SAFETY: this program wrote the bytecode, and the folder is read-only.
    let (module, _) = unsafe { Module::load(ctx, &bytecode) }?.eval()?;
    module.get("default").map(Some)
}
