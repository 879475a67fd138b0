//! `sh` inside the sandbox: bashkit, over WASI's files and the sandbox's `spawn`.

mod files;
mod programs;

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use bashkit::{Bash, ExecOptions, ExecutionLimits, MemoryLimits, SessionLimits, StreamData};

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let code = runtime.and_then(|runtime| runtime.block_on(run())).unwrap_or_else(|error| {
        eprintln!("sh: {error}");
        2
    });
    std::process::exit(code);
}

async fn run() -> io::Result<i32> {
    let mut args: Vec<String> = std::env::args().skip(1).collect();
    let mut stdin = Vec::new();
    io::stdin().read_to_end(&mut stdin)?;
    let mut options = ExecOptions::new().stdin(stdin).streaming(Box::new(pass_on));
    let script = if args.len() >= 2 && args[0] == "-c" {
        let mut rest = args.split_off(2).into_iter();
        options = options.arg0(rest.next().unwrap_or_else(|| "sh".into())).positional(rest);
        args.swap_remove(1)
    } else {
        // bashkit's own `bash` understands options, script files and a script on stdin.
        options = options.positional(args);
        r#"bash "$@""#.into()
    };
    // Leaked, because taking the interpreter apart would cost time just before the process ends.
    let bash = Box::leak(Box::new(interpreter()?));
    Ok(bash.exec_with_options(&script, options).await.map_err(io::Error::other)?.exit_code)
}

fn pass_on(stdout: &StreamData, stderr: &StreamData) {
    // With its own output closed, the shell has nowhere to report a failure.
    let _ = io::stdout().write_all(stdout.as_bytes()).and_then(|()| io::stdout().flush());
    let _ = io::stderr().write_all(stderr.as_bytes());
}

fn interpreter() -> io::Result<Bash> {
    let mut builder = Bash::builder()
        .fs(Arc::new(files::WasiFiles))
        .rootfs(false)
        .follow_symlinks(false)
        .limits(limits())
        .session_limits(SessionLimits::unlimited())
        .memory_limits(MemoryLimits::unlimited())
        .cwd(std::env::var("PWD").unwrap_or_else(|_| "/".into()));
    for (name, value) in std::env::vars() {
        builder = builder.env(name, value);
    }
    Ok(programs::register(builder)?.build())
}

/// The sandbox limits time, memory and output, so only bashkit's guards on nesting stay.
fn limits() -> ExecutionLimits {
    const MANY: usize = 1 << 30;
    const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);
    ExecutionLimits {
        max_work_units: u64::MAX,
        max_aggregate_input_bytes: u64::MAX,
        max_live_intermediate_bytes: u64::MAX,
        max_commands: MANY,
        max_loop_iterations: MANY,
        max_total_loop_iterations: MANY,
        max_input_bytes: MANY,
        max_parser_operations: MANY,
        max_stdout_bytes: MANY,
        max_stderr_bytes: MANY,
        max_word_split_fields: MANY,
        max_word_split_bytes: MANY,
        timeout: FOREVER,
        parser_timeout: FOREVER,
        ..ExecutionLimits::default()
    }
}
