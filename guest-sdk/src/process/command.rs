//! Describing a program, and starting it.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::time::Duration;

use super::imports::{self, Span, SpawnRequest};
use super::{Child, files};

const SAME_GROUP: u32 = u32::MAX;
const NEW_GROUP: u32 = 0;

/// A program to start inside the same sandbox. It shares the caller's files and draws on the caller's limits.
#[derive(Debug, Clone, Default)]
pub struct Command<'a> {
    args: Vec<u8>,
    /// The program, if the first argument does not name it.
    path: Option<&'a str>,
    env: Vec<u8>,
    cwd: String,
    stdin: &'a [u8],
    time_limit: Option<Duration>,
    descriptors: Vec<(i32, &'a File)>,
    starts_group: bool,
    passes_all_descriptors: bool,
}

/// What a finished program left.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The program's own code, or 124 (time), 137 (memory), 134 (trap) or 125 (another limit).
    pub exit_code: i32,
    /// Always false: when the caller's own time runs out, the sandbox stops it too and passes the output on for it.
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
        push_terminated(&mut self.args, arg.as_bytes());
        self
    }

    /// Adds arguments, which need not be UTF-8.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for arg in args {
            push_terminated(&mut self.args, arg.as_ref().as_encoded_bytes());
        }
        self
    }

    /// Sets a variable. The program gets no others.
    pub fn env(self, name: &str, value: &str) -> Self {
        self.envs([(name, value)])
    }

    /// Sets variables, such as those of [`std::env::vars_os`].
    pub fn envs(mut self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        for (name, value) in variables {
            let variable = [name.as_ref().as_encoded_bytes(), b"=", value.as_ref().as_encoded_bytes()].concat();
            push_terminated(&mut self.env, &variable);
        }
        self
    }

    /// Sets the program's directory, which is otherwise the one that the caller started in.
    pub fn current_dir(mut self, absolute_path: &str) -> Self {
        absolute_path.clone_into(&mut self.cwd);
        self
    }

    /// For [`output`](Self::output): sets the standard input, which is otherwise empty.
    pub fn stdin(mut self, bytes: &'a [u8]) -> Self {
        self.stdin = bytes;
        self
    }

    /// For [`output`](Self::output): stops the program, with the code 124, after this much virtual time.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// For [`spawn`](Self::spawn): gives the program a file or a pipe's end under this number. The two share its
    /// position. Unless they are set here, 0, 1 and 2 are the caller's own. The program gets no other descriptors.
    pub fn descriptor(mut self, number: i32, file: &'a File) -> Self {
        self.descriptors.retain(|&(taken, _)| taken != number);
        self.descriptors.push((number, file));
        self
    }

    /// For [`spawn`](Self::spawn): runs this file. The name given to [`new`](Self::new) is then only the first argument.
    pub fn path(mut self, path: &'a str) -> Self {
        self.path = Some(path);
        self
    }

    /// For [`spawn`](Self::spawn): also gives the program the caller's open files and pipes below 64, as `xargs` does.
    /// The caller's end of a pipe to the program is among them, so that pipe never closes.
    pub fn all_descriptors(mut self) -> Self {
        self.passes_all_descriptors = true;
        self
    }

    /// For [`spawn`](Self::spawn): starts a process group, so that [`kill`](super::kill) can reach the program and all
    /// that it starts. The group has the program's id.
    pub fn new_group(mut self) -> Self {
        self.starts_group = true;
        self
    }

    /// Runs the program to its end.
    pub fn output(&self) -> io::Result<Output> {
        if !self.descriptors.is_empty() || self.passes_all_descriptors || self.starts_group || self.path.is_some() {
            return Err(invalid("`path`, `descriptor`, `all_descriptors` and `new_group` work only with `spawn`"));
        }
        let nanoseconds = self.time_limit.and_then(|limit| limit.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
        let parts = [&self.args, &self.env, self.cwd.as_bytes(), self.stdin].map(Span::of);
        let mut result = [0; 4];
        // SAFETY: the host reads the four slices, which outlive the call, and writes only `result`.
        unsafe { imports::spawn(&parts, nanoseconds, &mut result) }?;
        let [exit_code, _, stdout_len, stderr_len] = result;
        let (mut stdout, mut stderr) = (vec![0; stdout_len as usize], vec![0; stderr_len as usize]);
        // SAFETY: the buffers have the lengths that the host has just announced.
        unsafe { imports::spawn_output(stdout.as_mut_ptr(), stderr.as_mut_ptr()) }?;
        Ok(Output { exit_code: exit_code as i32, out_of_time: false, stdout, stderr })
    }

    /// Starts the program, which runs beside the caller. A name that is no command gives a child that ends with 127.
    pub fn spawn(&self) -> io::Result<Child> {
        let mut pid = 0;
        // SAFETY: the host reads the request's slices, which outlive the call, and writes only `pid`.
        self.with_request(|request| unsafe { imports::process_spawn(request, &mut pid) })?;
        Ok(Child::new(pid as i32))
    }

    /// Like [`spawn`](Self::spawn), but the program takes the caller's place and id. This returns only an error.
    pub fn exec(&self) -> io::Error {
        // SAFETY: the host reads the request's slices, which outlive the call.
        let result = self.with_request(|request| unsafe { imports::process_exec(request) });
        result.expect_err("a process that has been replaced does not go on")
    }

    fn with_request(&self, call: impl FnOnce(&SpawnRequest) -> io::Result<()>) -> io::Result<()> {
        if !self.stdin.is_empty() || self.time_limit.is_some() {
            return Err(invalid("`stdin` and `time_limit` work only with `output`; use a pipe and an alarm"));
        }
        let name = self.args.split(|&byte| byte == 0).next().unwrap_or_default();
        let program = self.path.map_or(name, str::as_bytes);
        let descriptors = self.descriptor_pairs()?;
        call(&SpawnRequest {
            program: Span::of(program),
            args: Span::of(&self.args),
            env: Span::of(&self.env),
            cwd: Span::of(self.cwd.as_bytes()),
            descriptors: Span::of(&descriptors),
            group: if self.starts_group { NEW_GROUP } else { SAME_GROUP },
            default_signals: 0,
        })
    }

    /// The child's number and the caller's, for each descriptor that the child gets.
    fn descriptor_pairs(&self) -> io::Result<Vec<[i32; 2]>> {
        let mut pairs = Vec::new();
        for &(number, file) in &self.descriptors {
            pairs.push([number, files::number_of(file)?]);
        }
        let inherited: Vec<i32> = match self.passes_all_descriptors {
            true => (0..64).filter(|&number| files::is_open_file(number)).collect(),
            false => vec![0, 1, 2],
        };
        for own in inherited {
            if pairs.iter().all(|&[number, _]| number != own) {
                pairs.push([own, own]);
            }
        }
        Ok(pairs)
    }
}

fn invalid(message: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

fn push_terminated(list: &mut Vec<u8>, text: &[u8]) {
    list.extend(text.iter().take_while(|&&byte| byte != 0));
    list.push(0);
}
