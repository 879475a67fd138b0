//! The `forkflush` program.

fn main() -> std::process::ExitCode {
    forkflush::__main()
}
