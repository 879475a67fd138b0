//! Puts the archives of the small Python and of clang into the wheel, so that its users need neither cargo nor npm.
//!
//! They come through the builder's own tools, and are checked against their pinned hashes when they are installed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A folder that has archives already, for a builder that has no npm or no network.
const GIVEN_FOLDER: &str = "FORKFLUSH_ARCHIVES";

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed={GIVEN_FOLDER}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut entries = String::new();
    for runtime in ["python", "clang"] {
        let manifest = format!("../host/runtimes/bundled/{runtime}.toml");
        println!("cargo::rerun-if-changed={manifest}");
        let manifest: toml::Table = fs::read_to_string(manifest)?.parse()?;
        match fetch(&manifest["package"], &out) {
            Ok(name) => entries += &format!("({name:?}, include_bytes!({:?})),", out.join(&name)),
            // Such a wheel fetches it on first use, as the program that cargo installs does.
            Err(error) => println!("cargo::warning=the wheel will not hold the runtime {runtime}: {error}"),
        }
    }
    Ok(fs::write(out.join("archives.rs"), format!("&[{entries}]"))?)
}

/// Returns the name of the archive, which is then in `out`.
fn fetch(package: &toml::Value, out: &Path) -> Result<String> {
    let text = |key: &str| package.get(key).and_then(toml::Value::as_str);
    let (name, version) = text("npm").or(text("crate")).zip(text("version")).ok_or("its manifest names no package")?;
    let (is_npm, spec) = (text("npm").is_some(), format!("{name}@{version}"));
    let extension = if is_npm { "tgz" } else { "crate" };
    let file = format!("{}-{version}.{extension}", name.trim_start_matches('@').replace('/', "-"));

    let given = env::var_os(GIVEN_FOLDER).map(|folder| Path::new(&folder).join(&file));
    if let Some(given) = given.filter(|given| given.is_file()) {
        fs::copy(given, out.join(&file))?;
    } else if is_npm {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        run(Command::new(npm).args(["pack", "--ignore-scripts", "--loglevel=error", &spec]).current_dir(out))?;
    } else {
        if in_cargo_cache(&file).is_none() {
            run(Command::new(env::var("CARGO")?).args(["info", "--registry", "crates-io", &spec]))?;
        }
        fs::copy(in_cargo_cache(&file).ok_or("cargo did not keep its archive")?, out.join(&file))?;
    }
    Ok(file)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{program} cannot be run: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).replace('\n', " ")).into());
    }
    Ok(())
}

fn in_cargo_cache(file: &str) -> Option<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))?;
    let registries = fs::read_dir(home.join("registry/cache")).ok()?;
    registries.flatten().map(|registry| registry.path().join(file)).find(|path| path.is_file())
}
