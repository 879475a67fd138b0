//! The build script of every tool. It sends some calls of the C library to `src/libc_wrappers.rs`.

pub fn main() {
    // Without such a line, cargo would count every file of the package among the script's inputs.
    println!("cargo::rerun-if-changed=Cargo.toml");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "wasi") {
        for function in ["__wasilibc_find_relpath_alloc", "read", "strerror_r"] {
            println!("cargo::rustc-link-arg=--wrap={function}");
            // If only the wrapper calls the original, the linker leaves it out and writes a call to some other function.
            println!("cargo::rustc-link-arg=--undefined={function}");
        }
    }
}
