//! The commands that start another program: those of `/usr/bin`, modules named by path, and `timeout`.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use bashkit::{BashBuilder, Builtin, BuiltinContext, ExecResult, Result, async_trait};
use guest_sdk::process::{Command, ids};

/// These are in `/usr/bin` only so that scripts can name them by path.
const OWN_COMMANDS: [&str; 3] = ["sh", "bash", "env"];

pub fn register(mut builder: BashBuilder) -> io::Result<BashBuilder> {
    for entry in fs::read_dir("/usr/bin").into_iter().flatten() {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !OWN_COMMANDS.contains(&name.as_str()) {
            builder = builder.builtin(name.clone(), Box::new(Program(Some(name))));
        }
    }
    builder = builder.builtin("ulimit", Box::new(Ulimit));
    Ok(builder.builtin("run-module", Box::new(Program(None))).builtin("timeout", Box::new(Timeout)))
}

/// Starts the named program or, without a name, the one that its first argument names.
struct Program(Option<String>);

#[async_trait]
impl Builtin for Program {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let argv: Vec<String> = self.0.iter().chain(context.args).cloned().collect();
        start(&context, &argv, None).await
    }
}

/// The sandbox's limits cannot be changed from inside, and its stack is large already. Out of habit, people raise that
/// before they start a program, so asking must succeed.
struct Ulimit;

#[async_trait]
impl Builtin for Ulimit {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        Ok(ExecResult::ok(match context.args.last() {
            Some(value) if !value.starts_with('-') => "",
            Some(option) if option.ends_with('s') => "262144\n",
            _ => "unlimited\n",
        }))
    }
}

/// bashkit's own `timeout` waits on a timer, which cannot stop a program or a busy loop.
struct Timeout;

#[async_trait]
impl Builtin for Timeout {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        // A program is simply stopped, so the options that choose signals have nothing to change.
        let mut args = context.args;
        while let Some(option) = args.first().filter(|arg| arg.starts_with('-')) {
            let has_value = ["-k", "-s", "--kill-after", "--signal"].contains(&option.as_str());
            args = args.get(1 + usize::from(has_value)..).unwrap_or_default();
        }
        match args.first().and_then(|text| parse_duration(text)) {
            Some(limit) if args.len() > 1 => start(&context, &args[1..], Some(limit).filter(|l| !l.is_zero())).await,
            _ => Ok(ExecResult::err("usage: timeout DURATION COMMAND [ARG]...\n", 125)),
        }
    }
}

fn parse_duration(text: &str) -> Option<Duration> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let with_unit = units.iter().find_map(|&(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
    let (number, seconds) = with_unit.unwrap_or((text, 1.0));
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()
}

async fn start(context: &BuiltinContext<'_>, argv: &[String], time_limit: Option<Duration>) -> Result<ExecResult> {
    let Some((program, args)) = argv.split_first() else {
        return Ok(ExecResult::err("usage: run-module FILE [ARG]...\n", 2));
    };
    let mut command = Command::new(program).current_dir(&context.cwd.to_string_lossy());
    let mut copies = Copies::default();
    for arg in args {
        command = command.arg(&copies.visible_to_programs(context, arg).await?);
    }
    let mut env: Vec<_> = context.env.iter().collect();
    env.sort();
    for (name, value) in env {
        command = command.env(name, value);
    }
    if let Some(stdin) = context.stdin {
        command = command.stdin(stdin.as_bytes());
    }
    if let Some(limit) = time_limit {
        command = command.time_limit(limit);
    }
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => return Ok(ExecResult::err(format!("{program}: {error}\n"), 126)),
    };
    Ok(ExecResult {
        stdout: output.stdout.into(),
        stderr: output.stderr.into(),
        exit_code: output.exit_code,
        ..ExecResult::default()
    })
}

/// The result of `<(…)` exists only inside bashkit, so a program is given a copy. Dropping this removes the copies.
#[derive(Default)]
struct Copies(Vec<String>);

impl Copies {
    /// The argument itself, or the path of a copy of what it names.
    async fn visible_to_programs(&mut self, context: &BuiltinContext<'_>, arg: &str) -> Result<String> {
        if let Some(number) = arg.strip_prefix("/dev/fd/")
            && let Ok(content) = context.fs.read_file(Path::new(arg)).await
        {
            // Every shell counts its descriptors from the same number.
            let copy = format!("/tmp/.fd-{}-{number}", ids()?.process);
            self.0.push(copy.clone());
            if fs::write(&copy, content).is_ok() {
                return Ok(copy);
            }
        }
        Ok(arg.to_owned())
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        for copy in &self.0 {
            // The program may have removed it.
            let _ = fs::remove_file(copy);
        }
    }
}
