//! Corners of WASI preview 1 that the official test suite has found us wrong in.

use crate::support::Folder;

/// Exits with the value of an expression.
fn exit_with(folder: &Folder, flags: &str, expression: &str) -> i32 {
    let module = format!(
        r#"(module
          (import "wasi_snapshot_preview1" "sock_shutdown" (func $shutdown (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_fdstat_get" (func $status (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1)
          (func (export "_start") (call $exit {expression})))"#
    );
    folder.write_module("a.wasm", &module);
    folder.cli(&format!("exec --bare {flags} --module a.wasm")).code.unwrap()
}

#[test]
fn without_a_folder_a_bare_module_has_no_descriptor_3() {
    const BAD_DESCRIPTOR: i32 = 8;
    const NOT_A_SOCKET: i32 = 57;
    let shut_down_3 = "(call $shutdown (i32.const 3) (i32.const 1))";
    assert_eq!(exit_with(&Folder::new(), "", shut_down_3), BAD_DESCRIPTOR);
    assert_eq!(exit_with(&Folder::new(), "--dir .", shut_down_3), NOT_A_SOCKET);
}

#[test]
fn a_directory_claims_the_right_to_open_and_none_to_resize() {
    let has_right = |bit: u32| {
        let status = "(drop (call $status (i32.const 3) (i32.const 0)))";
        let is_set = format!("(i32.and (i32.shr_u (i32.load (i32.const 8)) (i32.const {bit})) (i32.const 1))");
        exit_with(&Folder::new(), "--dir .", &format!("(block (result i32) {status} {is_set})"))
    };
    assert_eq!([13, 19, 22].map(has_right), [1, 0, 0]);
}
