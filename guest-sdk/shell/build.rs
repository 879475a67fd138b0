//! A fork gives the child its parent's stack pointer, so the sandbox must be able to reach it.

#[path = "../start/link.rs"]
mod start;

fn main() {
    start::main();
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "wasi") {
        println!("cargo::rustc-link-arg-bins=--export=__stack_pointer");
        println!("cargo::rustc-link-arg-bins=--export=forkflush_forked");
    }
}
