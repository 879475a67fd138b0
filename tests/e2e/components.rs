//! WASI preview 2.

use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER;

use crate::support::{Folder, Ran, assert_has};

/// Only a module's stack is left out of the memory limit.
const SMALL_STACK: &str = "-Wl,-z -Wl,stack-size=65536";

pub fn as_component(folder: &Folder, c_source: &str) -> Vec<u8> {
    let module = folder.compile(&format!("cc -O1 {c_source} {SMALL_STACK}"));
    let mut encoder = wit_component::ComponentEncoder::default();
    encoder.module(&module).unwrap().adapter("wasi_snapshot_preview1", ADAPTER).unwrap().encode().unwrap()
}

/// Has one C program as `module.wasm` and as `component.wasm`.
fn both_kinds() -> Folder {
    let folder = Folder::with(&[("a.c", include_str!("fixtures/files_and_clocks.c")), ("work/given", "stored")]);
    folder.write("component.wasm", as_component(&folder, "a.c"));
    folder.write("module.wasm", folder.compile(&format!("cc -O1 a.c {SMALL_STACK}")));
    folder
}

#[test]
fn a_component_does_what_the_same_program_does_as_a_module() {
    let folder = both_kinds();
    let [module, component] = ["module", "component"].map(|kind| {
        let line = format!("exec --json --dir work --env NAME=value --module {kind}.wasm -- argument");
        Ran::of(&mut folder.command(&line), b"typed").expect(0).json()
    });
    assert_eq!(component["stdout"], "second 27 . .. link second 2 1");
    assert_eq!([&component["stdout"], &component["snapshot"]], [&module["stdout"], &module["snapshot"]]);
    let written = folder.output(&format!("exec --from {} -- cat made/second", component["snapshot"]));
    assert_eq!(written, "typed stored argument value");
    assert_eq!(folder.sh("chmod +x component.wasm; ./component.wasm fail; echo $?"), "1\n");
}

#[test]
fn a_component_has_the_seed_and_the_clock_of_its_execution() {
    let folder = both_kinds();
    let draw = |seed| folder.cli(&format!("exec --json --seed {seed} --module component.wasm -- draw")).json();
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1)["stdout"], draw(2)["stdout"]);
    assert_has(draw(1)["stdout"].as_str().unwrap(), " 1735776000");
}

#[test]
fn a_component_is_held_to_the_limits() {
    let folder = both_kinds();
    for (deed, code, limit) in
        [("spin", 124, "time"), ("sleep", 124, "time"), ("flood", 125, "output"), ("allocate", 137, "memory")]
    {
        let ran = folder.cli(&format!("exec --sandbox strict --time 0.5s --module component.wasm -- {deed}"));
        ran.fails(code, &format!("the {limit} limit"));
    }
}

#[test]
fn a_component_gets_no_socket() {
    let folder = Folder::new();
    folder.write_module("socket.wasm", include_str!("fixtures/open_socket.wat"));
    folder.output("exec --module socket.wasm");
}

#[test]
fn a_component_that_is_no_command_is_refused() {
    let folder = Folder::new();
    folder.write_module("empty.wasm", "(component)");
    folder.cli("exec --module empty.wasm").fails(126, "not a wasi:cli/command");
}
