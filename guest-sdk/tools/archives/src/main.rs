//! `tar`, `gzip`, `bzip2`, `xz`, `zip` and their relatives, chosen by the name that the program was started under.

mod codec;
mod compress;
mod deflate;
mod files;
mod gzip;
mod tar;
mod zgrep;
mod zip;

use std::path::Path;
use std::process::ExitCode;

use codec::Format;
use compress::Role;

fn main() -> ExitCode {
    start::enter_working_directory();
    let path = std::env::args_os().next().unwrap_or_default();
    let program = Path::new(&path).file_name().unwrap_or_default().to_string_lossy();
    ExitCode::from(match &*program {
        "tar" => tar::main(),
        "gzip" => compress::main(Format::Gzip, Role::Compress),
        "gunzip" => compress::main(Format::Gzip, Role::Decompress),
        "zcat" => compress::main(Format::Gzip, Role::Print),
        "zless" => compress::main(Format::Gzip, Role::Page),
        "bzip2" => compress::main(Format::Bzip2, Role::Compress),
        "bunzip2" => compress::main(Format::Bzip2, Role::Decompress),
        "bzcat" => compress::main(Format::Bzip2, Role::Print),
        "xz" => compress::main(Format::Xz, Role::Compress),
        "unxz" => compress::main(Format::Xz, Role::Decompress),
        "xzcat" => compress::main(Format::Xz, Role::Print),
        "zgrep" => zgrep::main(),
        "zip" => zip::zip(),
        "unzip" => zip::unzip(),
        _ => {
            eprintln!("{program}: not a command of this module");
            127
        }
    })
}
