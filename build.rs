//! Cargo does not see the folders that are embedded in the library, unless it is told of them.

fn main() {
    println!("cargo::rerun-if-changed=tasks");
    println!("cargo::rerun-if-changed=policies");
    println!("cargo::rerun-if-changed=host/task/template");
    println!("cargo::rerun-if-changed=host/runtimes/bundled");
}
