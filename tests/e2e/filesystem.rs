//! Faults that other virtual filesystems have, tried with real guests.

use crate::support::{Folder, assert_has};

fn with_a_thousand_files() -> Folder {
    let folder = Folder::new();
    (0..1000).for_each(|number| folder.write(&format!("many/file-{number:04}"), ""));
    folder
}

#[test]
fn deleting_while_listing_leaves_nothing() {
    let script = "import os\nfor entry in os.scandir('many'): os.remove(entry.path)\nprint(os.listdir('many'))";
    assert_eq!(with_a_thousand_files().python(script), "[]\n");
}

#[test]
fn a_tiny_buffer_lists_each_name_once() {
    let folder = with_a_thousand_files();
    folder.write_module("list.wasm", include_str!("fixtures/list_through_128_bytes.wat"));
    let names = [".".into(), "..".into()].into_iter().chain((0..1000).map(|number| format!("file-{number:04}")));
    assert_eq!(folder.output("exec --bare --dir many --module list.wasm"), Vec::from_iter(names).join("\n"));
}

#[test]
fn an_open_file_keeps_its_bytes_when_its_name_goes() {
    let script = "import os
a, b = open('a'), open('b')
os.remove('a'); os.rename('c', 'b')
print(a.read(), b.read(), open('b').read())";
    assert_eq!(Folder::with(&[("a", "A"), ("b", "B"), ("c", "C")]).python(script), "A B C\n");
}

#[test]
fn appending_after_a_truncation_starts_at_the_new_end() {
    let script = "f = open('a', 'ab', 0); f.write(b'more'); f.truncate(0); f.write(b'Z'); print(open('a').read())";
    assert_eq!(Folder::with(&[("a", "old")]).python(script), "Z\n");
}

#[test]
fn extending_a_truncated_file_gives_zeros() {
    let script =
        "f = open('a', 'r+b', 0); f.write(b'n'); f.truncate(0); f.truncate(40000); print(set(open('a', 'rb').read()))";
    assert_eq!(Folder::with(&[("a", &"old".repeat(20_000))]).python(script), "{0}\n");
}

#[test]
fn writing_at_a_terabyte_meets_the_quota() {
    let ran = Folder::new().exec("", "python", "f = open('a', 'wb', 0); f.seek(1 << 40); f.write(b'x')");
    assert_has(&ran.fails(1, "No space left").stderr, "the disk limit of 1GiB");
}

#[test]
fn symlink_loops_end() {
    let folder = Folder::new();
    let script = "import errno, os
os.symlink('.', 'self'); os.symlink('a', 'b'); os.symlink('b', 'a')
print(len(list(os.walk('.'))))
try: open('a')
except OSError as error: print(errno.errorcode[error.errno])";
    let empty = folder.output("snapshot .");
    let ran = folder.exec("--json", "python", script).json();
    assert_eq!(ran["stdout"], "1\nELOOP\n");
    let looped = ran["snapshot"].as_str().unwrap();
    assert_eq!(folder.output(&format!("diff {empty} {looped}")), "A a\nA b\nA self");
    if cfg!(unix) {
        folder.output(&format!("export {looped} out"));
        assert_eq!(folder.output("snapshot out"), looped);
    }
}

#[test]
fn a_module_edited_to_the_same_length_is_loaded_anew() {
    let folder = Folder::with(&[("m.py", "print(1)\n")]);
    assert_eq!(folder.sh("python -c 'import m'; echo 'print(2)' > m.py; python -c 'import m'"), "1\n2\n");
}

#[test]
fn a_program_writes_where_the_shell_has_gone() {
    let folder = Folder::with(&[("sub/.keep", "")]);
    // Unlike Python, this module knows nothing of a working directory.
    folder.write_module("touch.wasm", include_str!("fixtures/create_out.wat"));
    let script = "chmod +x touch.wasm; cd sub; ../touch.wasm; python -c 'open(\"./py\", \"w\")'; cd ..; ls sub";
    assert_eq!(folder.sh(script), "out\npy\n");
}

#[test]
fn a_fork_does_not_see_later_edits_to_its_parent() {
    let folder = Folder::with(&[("project/a", "first")]);
    let store = forkflush::Store::open(folder.path("store")).unwrap();
    let mut parent = forkflush::Workspace::fork(&store, store.import(folder.path("project")).unwrap()).unwrap();
    parent.write("a", "second").unwrap();
    let mut child = forkflush::Workspace::fork(&store, parent.snapshot().unwrap()).unwrap();
    parent.write("a", "third").unwrap();
    parent.snapshot().unwrap();
    assert_eq!(child.read("a").unwrap(), b"second");
}
