//! ripgrep. The edits to `ripgrep` and `same-file` call the functions of [`hooks`].

#[cfg(target_os = "wasi")]
mod hooks;

#[cfg(target_os = "wasi")]
fn main() -> std::process::ExitCode {
    // WASI has no working directory to inherit.
    if let Some(directory) = std::env::var_os("PWD") {
        let _ = std::env::set_current_dir(directory);
    }
    ripgrep::main()
}

#[cfg(not(target_os = "wasi"))]
fn main() {}
