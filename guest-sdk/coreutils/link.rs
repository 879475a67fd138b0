//! The build script of every module. It sends some calls of the C library to `support/src/libc_wrappers.rs`.

const WRAPPED: [&str; 6] =
    ["__wasilibc_find_relpath_alloc", "__wasilibc_nocwd_fstatat", "chmod", "fstat", "read", "strerror_r"];

fn main() {
    println!("cargo::rerun-if-changed=../link.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "wasi") {
        for function in WRAPPED {
            println!("cargo::rustc-link-arg=--wrap={function}");
        }
    }
}
