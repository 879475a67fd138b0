//! The build script of every module. It sends some calls of the C library to `support/src/libc_wrappers.rs`.

#[path = "../start/link.rs"]
mod start;

const WRAPPED: [&str; 3] = ["__wasilibc_nocwd_fstatat", "chmod", "fstat"];

fn main() {
    start::main();
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "wasi") {
        for function in WRAPPED {
            println!("cargo::rustc-link-arg=--wrap={function}");
        }
    }
}
