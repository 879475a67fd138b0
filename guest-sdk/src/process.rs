//! Starting other programs, and the executable bit. Outside the sandbox, each call is an `Unsupported` error.

use std::io;
use std::path::Path;
use std::time::Duration;

/// A program to start inside the same sandbox. It shares the caller's files and draws on the caller's limits.
#[derive(Debug, Clone, Default)]
pub struct Command<'a> {
    args: Vec<u8>,
    env: Vec<u8>,
    cwd: String,
    stdin: &'a [u8],
    time_limit: Option<Duration>,
}

/// What a finished program left.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The program's own code, or 124 (time), 137 (memory), 134 (trap) or 125 (another limit).
    pub exit_code: i32,
    /// The caller's own time has run out too. It has a moment left in which to pass the output on.
    pub out_of_time: bool,
    /// What the program wrote to its standard output.
    pub stdout: Vec<u8>,
    /// What it wrote to its standard error, followed by a statement of any limit that stopped it.
    pub stderr: Vec<u8>,
}

impl<'a> Command<'a> {
    /// `program` is a command of the sandbox, such as `python`, or the path of a module.
    pub fn new(program: &str) -> Self {
        Self::default().arg(program)
    }

    /// Adds an argument. As in C, it ends at its first NUL.
    pub fn arg(mut self, arg: &str) -> Self {
        push_terminated(&mut self.args, arg);
        self
    }

    /// Sets a variable. The program gets no others.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        push_terminated(&mut self.env, &format!("{name}={value}"));
        self
    }

    /// Sets the program's directory, which is otherwise the one that the caller started in.
    pub fn current_dir(mut self, absolute_path: &str) -> Self {
        absolute_path.clone_into(&mut self.cwd);
        self
    }

    /// Sets the standard input, which is otherwise empty.
    pub fn stdin(mut self, bytes: &'a [u8]) -> Self {
        self.stdin = bytes;
        self
    }

    /// Stops the program, with the code 124, after this much virtual time.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Runs the program to its end.
    pub fn output(&self) -> io::Result<Output> {
        let nanoseconds = self.time_limit.and_then(|limit| limit.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
        host::run([&self.args, &self.env, self.cwd.as_bytes(), self.stdin], nanoseconds)
    }
}

/// Whether the file at an absolute path has its executable bit set.
pub fn is_executable(path: &Path) -> io::Result<bool> {
    host::executable_bit(path, None)
}

/// Sets or clears the executable bit of the file at an absolute path.
pub fn set_executable(path: &Path, executable: bool) -> io::Result<()> {
    host::executable_bit(path, Some(executable)).map(drop)
}

fn push_terminated(list: &mut Vec<u8>, text: &str) {
    list.extend(text.bytes().take_while(|&byte| byte != 0));
    list.push(0);
}

#[cfg(target_os = "wasi")]
mod host {
    use std::io;
    use std::path::Path;

    use super::Output;

    #[link(wasm_import_module = "forkflush")]
    unsafe extern "C" {
        fn spawn(parts: *const [u32; 8], nanoseconds: u64, result: *mut [u32; 4]) -> i32;
        fn spawn_output(stdout: *mut u8, stderr: *mut u8) -> i32;
        fn executable(path: *const u8, path_len: usize, change: u32, result: *mut u32) -> i32;
    }

    fn check(errno: i32) -> io::Result<()> {
        if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) }
    }

    pub fn run(parts: [&[u8]; 4], nanoseconds: u64) -> io::Result<Output> {
        let parts = parts.map(|part| [part.as_ptr() as u32, part.len() as u32]);
        let mut result = [0; 4];
        // SAFETY: the host reads the four slices, which outlive the call, and writes only `result`.
        check(unsafe { spawn(parts.as_ptr().cast(), nanoseconds, &mut result) })?;
        let [exit_code, out_of_time, stdout_len, stderr_len] = result;
        let (mut stdout, mut stderr) = (vec![0; stdout_len as usize], vec![0; stderr_len as usize]);
        // SAFETY: the buffers have the lengths that the host has just announced.
        check(unsafe { spawn_output(stdout.as_mut_ptr(), stderr.as_mut_ptr()) })?;
        Ok(Output { exit_code: exit_code as i32, out_of_time: out_of_time != 0, stdout, stderr })
    }

    pub fn executable_bit(path: &Path, change: Option<bool>) -> io::Result<bool> {
        const KEEP: u32 = 2;
        let path = path.as_os_str().as_encoded_bytes();
        let mut result = 0;
        // SAFETY: the host reads `path` and writes only `result`.
        check(unsafe { executable(path.as_ptr(), path.len(), change.map_or(KEEP, u32::from), &mut result) })?;
        Ok(result != 0)
    }
}

#[cfg(not(target_os = "wasi"))]
mod host {
    use std::io;

    pub fn run(_: [&[u8]; 4], _: u64) -> io::Result<super::Output> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn executable_bit(_: &std::path::Path, _: Option<bool>) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
