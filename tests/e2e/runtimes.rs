//! Installing runtimes, and adding one by a manifest.

use std::path::Path;
use std::process::Stdio;

use sha2::{Digest, Sha256};

use crate::support::{Folder, Ran, assert_has, assert_lacks, install};

fn in_cache(folder: &Folder, cache: &Path, line: &str) -> Ran {
    Ran::of(folder.command(line).env("FORKFLUSH_CACHE", cache), b"")
}

/// Has a manifest for a command that prints its first argument and the mounted file, from a tar file.
pub fn with_own_runtime() -> Folder {
    let source = "#include <stdio.h>\nint main(int n, char** args) { printf(\"%s %c\", args[1], getc(fopen(\"/usr/greet/d/text\", \"r\"))); }";
    let folder = Folder::with(&[("a.c", source)]);
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in [("bin/greet.wasm", &folder.compile("cc a.c")[..]), ("share/d/text", b"X")] {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, bytes).unwrap();
    }
    let archive = archive.into_inner().unwrap();
    let manifest = format!(
        "name = 'greeter'\n[package]\nfile = 'greet.tar'\nsha256 = '{:x}'\n[mounts]\n'/usr/greet' = 'share'\n\
         [[programs]]\ncommands = ['greet']\nmodule = 'bin/greet.wasm'\n",
        Sha256::digest(&archive)
    );
    folder.write("mine/greeter.toml", manifest);
    folder.write("mine/greet.tar", archive);
    folder
}

#[test]
fn a_manifest_adds_a_command_with_its_files_until_it_is_removed() {
    let folder = with_own_runtime();
    let cli = |line| in_cache(&folder, &folder.path("cache"), line);
    cli("runtime install mine/greeter.toml").expect(0);
    std::fs::remove_dir_all(folder.path("mine")).unwrap();
    assert_eq!(cli("exec -- greet hello").expect(0).stdout, "hello X");
    assert_has(&cli("runtime list").stdout, "greeter");
    cli("runtime remove greeter").expect(0);
    assert_lacks(&cli("runtime list").stdout, "greeter");
    cli("runtime remove python").fails(2, "bundled");
}

#[test]
fn a_command_of_ones_own_takes_the_place_of_a_bundled_tool() {
    let folder = with_own_runtime();
    folder.write("mine/greeter.toml", folder.read("mine/greeter.toml").replace("['greet']", "['jq']"));
    let cli = |line| in_cache(&folder, &folder.path("cache"), line);
    cli("runtime install mine/greeter.toml").expect(0);
    assert_eq!(cli("exec -- jq mine").expect(0).stdout, "mine X");
}

#[test]
fn a_node_of_ones_own_takes_the_place_of_the_bundled_one() {
    for name in ["'greeter'", "'node'"] {
        let folder = with_own_runtime();
        let manifest = folder.read("mine/greeter.toml").replace("['greet']", "['node']").replace("'greeter'", name);
        folder.write("mine/greeter.toml", manifest);
        let cli = |line| in_cache(&folder, &folder.path("cache"), line);
        cli("runtime install mine/greeter.toml").expect(0);
        assert_eq!(cli("exec -- node mine").expect(0).stdout, "mine X");
        assert_lacks(&cli("runtime list").stdout, "QuickJS");
    }
}

#[test]
fn a_wrong_manifest_is_explained_and_adds_nothing() {
    let folder = with_own_runtime();
    let cli = |line| in_cache(&folder, &folder.path("cache"), line);
    let mistakes = [
        ("sha256 = '", "sha256 = '0", "has the sha256"),
        ("bin/greet.wasm", "bin/greet.wsam", "did you mean `bin/greet.wasm`?"),
        ("bin/greet.wasm", "share/d/text", "not a valid module"),
        ("module =", "modul =", "did you mean `module`?"),
        ("['greet']", "['python']", "taken by the runtime python"),
        ("['greet']", "['a;b']", "cannot be a name"),
        ("'greeter'", "'../up'", "cannot be a name"),
        ("/usr/greet", "/workspace/x", "below /usr"),
        ("file = 'greet.tar'", "npm = '--help'\nversion = '1.0.0'", "not the name of a package"),
    ];
    for (right, wrong, complaint) in mistakes {
        folder.write("mine/wrong.toml", folder.read("mine/greeter.toml").replace(right, wrong));
        cli("runtime install mine/wrong.toml").fails(2, complaint);
    }
    assert_eq!(cli("runtime list --json").json().as_array().unwrap().len(), 7);
}

#[test]
fn an_archive_for_an_offline_host_must_have_the_pinned_hash() {
    let folder = Folder::with(&[("python.crate", "not the package")]);
    let cli = |line| in_cache(&folder, &folder.path("cache"), line);
    cli("runtime install python --from python.crate").fails(2, "sha256");
    assert_lacks(cli("runtime list").stdout.lines().find(|line| line.starts_with("python")).unwrap(), "installed");
    let without_npm = Ran::of(
        folder
            .command("runtime install clang")
            .env("FORKFLUSH_CACHE", folder.path("cache"))
            .env("PATH", folder.path("none")),
        b"",
    );
    assert_has(&without_npm.fails(1, "npm, which cannot be run").stderr, "yowasp-clang-21.1.4-3.tgz");
}

#[cfg(unix)]
#[test]
fn a_module_that_another_process_is_compiling_is_waited_for() {
    let folder = Folder::new();
    folder.write_module("a.wasm", "(module (func (export \"_start\")))");
    let command = || {
        let mut command = folder.command("exec --module a.wasm");
        command.env("FORKFLUSH_CACHE", folder.path("cache")).stdin(Stdio::null());
        command
    };
    assert!(command().status().unwrap().success());
    let mut entries = folder.path("cache/compiled").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let entry = entries.find(|path| path.extension().unwrap() == "bin").unwrap();

    // This process plays the one that is compiling.
    let lock = std::fs::File::create(entry.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    std::fs::rename(&entry, folder.path("in-the-making")).unwrap();
    let mut second = command().spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert!(second.try_wait().unwrap().is_none() && !entry.exists());
    std::fs::hard_link(folder.path("in-the-making"), &entry).unwrap();
    drop(lock);
    assert!(second.wait().unwrap().success());
    assert_eq!(std::os::unix::fs::MetadataExt::nlink(&entry.metadata().unwrap()), 2);
}

#[test]
fn ruby_runs_from_its_manifest_alone() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache-with-ruby");
    install(&cache, concat!(env!("CARGO_MANIFEST_DIR"), "/examples/ruby.toml"));
    let script =
        "require 'json'\nFile.write('out', JSON.generate([ARGV, $stdin.read.to_i * 2]))\nexit 3 if __FILE__ == $0";
    let folder = Folder::with(&[("sub/a.rb", script)]);
    let ran = in_cache(&folder, &cache, "exec --dir . -- sh -c 'cd sub; echo 21 | ruby a.rb é; echo $?; cat out'");
    assert_eq!(ran.expect(0).stdout, "3\n[[\"é\"],42]");
    in_cache(&folder, &cache, "exec -- ruby -e 'raise \"oops\"'").fails(1, "oops (RuntimeError)");
}
