//! One process of an agent program, with its files.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::link::Link;
use super::{Outside, Profile};
use crate::common::{Context, Error, Result, text};
use crate::mcp::Server;

/// How long a program that is told to end has to report its usage.
const TIME_TO_END: Duration = Duration::from_secs(10);

/// What one process is started with, besides what its profile always passes.
pub(super) struct Invocation<'a> {
    /// The profile's arguments for starting, resuming or forking a conversation.
    pub arguments: &'a [String],
    /// The id of the conversation that the process is to hold.
    pub conversation: &'a str,
    /// The id of the conversation to fork, or an empty text.
    pub parent: &'a str,
    pub prompt: &'a str,
}

/// A running agent program, which is stopped when this is dropped.
pub(super) struct Process {
    child: Child,
    pub link: Link,
    /// Holds the ticket, the MCP configuration and the standard streams. Only this user can read it.
    dir: TempDir,
}

/// A prompt that is safe to pass to a program: it has no NUL, and mentions no file.
///
/// Some programs attach the host's file that an `@path` in a prompt names. A word joiner in front hides it from them.
fn without_mentions(prompt: &str) -> String {
    const WORD_JOINER: char = '\u{2060}';
    let mut safe = String::new();
    let mut is_after_word = false;
    for c in prompt.chars() {
        if c == '@' && !is_after_word {
            safe.push(WORD_JOINER);
        }
        if c != '\0' {
            safe.push(c);
        }
        is_after_word = c.is_ascii_alphanumeric();
    }
    safe
}

fn private_dir() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("forkflush-agent-").tempdir()
}

/// The path of a file in `dir`, as text for an argument.
fn path_in(dir: &Path, name: &str) -> String {
    dir.join(name).to_string_lossy().into_owned()
}

/// The profile's command with its placeholders filled in. `dir` is the process's private folder.
fn build_command(outside: &Outside<'_>, invocation: &Invocation<'_>, dir: &Path) -> Command {
    let Outside { profile, spec, host, .. } = outside;
    let fill = |word: &String| {
        text::fill(word, |key| match key {
            "mcp_config" => Some(path_in(dir, "mcp.json")),
            "mcp_command" => Some(host.own_program.to_string_lossy().into_owned()),
            "mcp_ticket" => Some(path_in(dir, "ticket")),
            "usage_file" => Some(path_in(dir, "usage.json")),
            "prompt" => Some(invocation.prompt.into()),
            "conversation" => Some(invocation.conversation.into()),
            "parent" => Some(invocation.parent.into()),
            "model" => spec.model.clone(),
            "effort" => spec.effort.clone(),
            _ => None,
        })
    };
    let mut command = Command::new(&profile.command[0]);
    command.args(profile.command[1..].iter().chain(invocation.arguments).map(fill));
    if spec.model.is_some() {
        command.args(profile.model.iter().flatten().map(fill));
    }
    if spec.effort.is_some() {
        command.args(profile.effort.iter().flatten().map(fill));
    }
    command.envs(profile.env.iter().map(|(name, value)| (name, fill(value)))).current_dir(&host.empty_dir);
    // With a group of its own, Ctrl-C reaches only us, and whatever the program starts can be stopped with it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

/// Writes the program's MCP configuration and its input to `dir`, and gives `command` its standard streams.
fn prepare_files(outside: &Outside<'_>, prompt: &str, dir: &Path, command: &mut Command) -> io::Result<()> {
    let Outside { profile, host, .. } = outside;
    fs::create_dir_all(&host.empty_dir)?;
    let own_program = host.own_program.to_string_lossy();
    let mut entry = json!({"type": "stdio", "command": own_program, "args": ["attach", path_in(dir, "ticket")]});
    json_patch::merge(&mut entry, &Value::from(profile.mcp_server.clone()));
    fs::write(path_in(dir, "mcp.json"), json!({"mcpServers": {"forkflush": entry}}).to_string())?;

    // The streams are files and not pipes, so that neither side can block the other.
    fs::write(path_in(dir, "stdin"), if profile.mentions("prompt") { "" } else { prompt })?;
    command
        .stdin(File::open(path_in(dir, "stdin"))?)
        .stdout(File::create(path_in(dir, "stdout"))?)
        .stderr(File::create(path_in(dir, "stderr"))?);
    Ok(())
}

impl Process {
    /// Starts the program, with a link through which its tool calls reach `server`.
    pub fn start(outside: &Outside<'_>, invocation: Invocation<'_>, server: Server) -> Result<Self> {
        let profile = &outside.profile;
        let cannot_write = || "cannot write the agent's temporary files";
        let dir = private_dir().or_failed(cannot_write)?;
        let link = Link::open(server, path_in(dir.path(), "ticket").as_ref())?;
        let prompt = without_mentions(invocation.prompt);
        let mut command = build_command(outside, &Invocation { prompt: &prompt, ..invocation }, dir.path());
        prepare_files(outside, &prompt, dir.path(), &mut command).or_failed(cannot_write)?;
        let child = command.spawn().map_err(|error| {
            Error::failed(format!("cannot start `{}`: {error}", profile.command[0])).with_hint(
                "install it on your PATH, or give its whole path in the profile; it starts in a folder of its own",
            )
        })?;
        Ok(Self { child, link, dir })
    }

    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        self.child.try_wait().or_failed(|| "cannot wait for the agent")
    }

    /// Interrupts the program, and kills it if it has not ended within [`TIME_TO_END`].
    pub fn stop(&mut self) {
        let asked = Instant::now();
        #[cfg(unix)]
        if matches!(self.child.try_wait(), Ok(None)) {
            use rustix::process::{Pid, Signal, kill_process_group};
            let group = Pid::from_child(&self.child);
            let _ = kill_process_group(group, Signal::INT);
            while matches!(self.child.try_wait(), Ok(None)) {
                if asked.elapsed() > TIME_TO_END {
                    let _ = kill_process_group(group, Signal::KILL);
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }

    fn read(&self, name: &str) -> String {
        let path = self.dir.path().join(name);
        String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into()
    }

    pub fn usage_report(&self, profile: &Profile) -> String {
        self.read(if profile.mentions("usage_file") { "usage.json" } else { "stdout" })
    }

    /// What the program printed, as one short line without secrets, which may be journalled.
    pub fn final_output(&self, secrets: &[String]) -> String {
        let stdout = self.read("stdout");
        let report = serde_json::from_str::<Value>(&stdout).unwrap_or_default();
        let said = ["result", "message", "error"].iter().find_map(|key| report[key].as_str()).unwrap_or(&stdout);
        let mut printed = format!("{} {said}", self.read("stderr"));
        for secret in secrets {
            printed = printed.replace(secret, "[hidden]");
        }
        text::one_line(&text::cut_middle(&printed, 600), 700)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
