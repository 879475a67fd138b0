//! ripgrep. The edits to `ripgrep` and `same-file` call the functions of [`hooks`].

#[cfg(target_os = "wasi")]
mod hooks;

#[cfg(target_os = "wasi")]
fn main() -> std::process::ExitCode {
    start::enter_working_directory();
    ripgrep::main()
}

#[cfg(not(target_os = "wasi"))]
fn main() {}
