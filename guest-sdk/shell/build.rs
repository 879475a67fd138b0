//! Exports what the sandbox needs to fork the shell: the stack pointer, which the child inherits, and its entry point.

#[path = "../start/link.rs"]
mod start;

fn main() {
    start::main();
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "wasi") {
        println!("cargo::rustc-link-arg-bins=--export=__stack_pointer");
        println!("cargo::rustc-link-arg-bins=--export=forkflush_forked");
    }
}
