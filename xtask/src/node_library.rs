//! Provides the JavaScript that the guest `node` embeds: the library of Node.js, and Sucrase for TypeScript.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::output_of;
use crate::toolchain::{home, npm_archive};

/// `js/runtime/process.js` reports the same version.
const NODE_VERSION: &str = "22.22.3";
const SUCRASE: &str = "sucrase@3.35.1";
const SUCRASE_SHA256: &str = "fa555afbe97fb4f4866084a8838cb66ff520aa1adcd211269b2708afda4bc9bf";
/// The parts of Node.js's LICENSE, apart from its own, whose code is embedded.
const EMBEDDED_DEPENDENCIES: [&str; 3] = ["cjs-module-lexer", "minimatch", "Punycode.js"];

/// Sets the variables that the guest's build script reads, and returns the notices of both parts.
pub fn configure(cargo: &mut Command) -> Result<String> {
    let (node, sucrase) = (node_prefix()?, sucrase_dir()?);
    cargo.env("NODE_PROGRAM", node.join("bin/node")).env("SUCRASE_DIR", &sucrase);
    // Without this variable, the crate `rquickjs-sys` downloads a compiler of its own.
    cargo.env("RQUICKJS_SYS_NO_WASI_SDK", "1");
    let sucrase_notice = fs::read_to_string(sucrase.join("LICENSE"))?;
    let node_notice = node_notice(&node)?;
    Ok(format!("\n======== Node.js {NODE_VERSION}\n\n{node_notice}\n\n======== {SUCRASE}\n\n{sucrase_notice}"))
}

fn node_prefix() -> Result<PathBuf> {
    let prefix = home()?.join(format!("nodejs-{NODE_VERSION}"));
    if !prefix.join("bin/node").exists() {
        let mut install = Command::new("micromamba");
        install.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
        output_of(install.arg(format!("nodejs={NODE_VERSION}"))).context("the guest `node` needs micromamba")?;
    }
    Ok(prefix)
}

fn sucrase_dir() -> Result<PathBuf> {
    let dir = home()?.join(SUCRASE);
    if !dir.join("package").is_dir() {
        fs::create_dir_all(&dir)?;
        let archive = npm_archive(SUCRASE, SUCRASE_SHA256, &dir)?;
        output_of(Command::new("tar").args(["-xzf", &archive]).current_dir(&dir))?;
    }
    Ok(dir.join("package"))
}

/// Returns the parts of Node.js's licence that apply to the embedded code.
///
/// micromamba does not install a package's licence, but leaves it in the folder that the package was unpacked to.
fn node_notice(prefix: &Path) -> Result<String> {
    #[derive(Deserialize)]
    struct Record {
        extracted_package_dir: PathBuf,
    }
    let mut records = fs::read_dir(prefix.join("conda-meta"))?.flatten();
    let record = records.find(|entry| entry.file_name().to_string_lossy().starts_with("nodejs-"));
    let record: Record = serde_json::from_slice(&fs::read(record.context("nodejs is not installed")?.path())?)?;
    let licence = fs::read_to_string(record.extracted_package_dir.join("info/licenses/LICENSE"))
        .with_context(|| format!("cannot read the licence of Node.js; remove {}", prefix.display()))?;
    let mut parts = licence.split("\n- ");
    let own = parts.next();
    let embedded = parts.filter(|part| EMBEDDED_DEPENDENCIES.iter().any(|name| part.starts_with(name)));
    Ok(own.into_iter().chain(embedded).collect::<Vec<_>>().join("\n- ").trim().to_owned())
}
