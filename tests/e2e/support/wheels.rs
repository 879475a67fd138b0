//! Wheels that a test makes, and a pip that sees no others.

use std::io::{Cursor, Write};
use std::process::Command;

use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use super::{CACHE, Folder, Ran};

impl Folder {
    /// Adds a wheel with one module, which has its `VERSION`. Returns the wheel's sha256.
    pub fn add_wheel(&self, name: &str, version: &str, metadata: &[&str]) -> String {
        let module = (format!("{name}.py"), format!("VERSION = '{version}'\n"));
        self.add_wheel_of(&format!("{name}-{version}-py3-none-any.whl"), metadata, &[(&module.0, &module.1)])
    }

    pub fn add_wheel_of(&self, file_name: &str, metadata: &[&str], files: &[(&str, &str)]) -> String {
        let [name, version, tag] = Vec::from_iter(file_name.trim_end_matches(".whl").splitn(3, '-'))[..] else {
            panic!("{file_name} is not the name of a wheel");
        };
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let mut add = |path: &str, text: &str| {
            zip.start_file(path, SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        };
        let (info, metadata) = (format!("{name}-{version}.dist-info"), metadata.join("\n"));
        add(
            &format!("{info}/METADATA"),
            &format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}\n"),
        );
        add(&format!("{info}/WHEEL"), &format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"));
        files.iter().for_each(|(path, text)| add(path, text));
        let bytes = zip.finish().unwrap().into_inner();
        self.write(&format!("wheels/{file_name}"), &bytes);
        format!("{:x}", Sha256::digest(bytes))
    }

    /// The program, with no pip in reach and with this folder's own cache of packages.
    pub fn command_without_pip(&self, line: &str) -> Command {
        let cache = self.path("cache");
        if std::fs::create_dir(&cache).is_ok() {
            for shared in ["runtimes", "compiled"] {
                std::os::unix::fs::symlink(CACHE.join(shared), cache.join(shared)).unwrap();
            }
        }
        let mut command = self.command(line);
        command.env("FORKFLUSH_CACHE", cache).env("PATH", self.path("nowhere"));
        command
    }

    pub fn command_with_pip(&self, line: &str) -> Command {
        let mut command = self.command_without_pip(line);
        command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
        command.env("PIP_CONFIG_FILE", "/dev/null").env("PIP_NO_CACHE_DIR", "1");
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", self.path("wheels"));
        command
    }

    pub fn with_pip(&self, line: &str) -> Ran {
        Ran::of(&mut self.command_with_pip(line), b"")
    }

    pub fn without_pip(&self, line: &str) -> Ran {
        Ran::of(&mut self.command_without_pip(line), b"")
    }
}
