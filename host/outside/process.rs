//! One process of an agent program, with its files.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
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

/// Which conversation a process is to hold.
pub(super) struct Opening<'a> {
    /// The profile's words for starting, resuming or forking it.
    pub words: &'a [String],
    pub conversation: &'a str,
    pub parent: &'a str,
    pub prompt: &'a str,
}

pub(super) struct Process {
    child: Child,
    pub link: Link,
    /// Only this user can read it.
    dir: TempDir,
}

/// Some programs attach the host's file that an `@path` in a prompt names. A word joiner in front hides it from them.
fn without_mentions(prompt: &str) -> String {
    let after_word = |at: usize| prompt[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let pieces =
        prompt.char_indices().flat_map(|(at, c)| [(c == '@' && !after_word(at)).then_some('\u{2060}'), Some(c)]);
    pieces.flatten().filter(|c| *c != '\0').collect()
}

impl Process {
    pub fn start(outside: &Outside<'_>, opening: Opening<'_>, server: Server) -> Result<Self> {
        let Outside { profile, spec, host, .. } = outside;
        let cannot_write = || "cannot write the agent's temporary files";
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let dir = builder.prefix("forkflush-agent-").tempdir().or_failed(cannot_write)?;
        let path = |name: &str| dir.path().join(name).to_string_lossy().into_owned();
        let link = Link::open(server, path("ticket").as_ref())?;
        let (prompt, own_program) = (without_mentions(opening.prompt), host.own_program.to_string_lossy());
        let fill = |word: &String| {
            text::fill(word, |key| match key {
                "mcp_config" => Some(path("mcp.json")),
                "mcp_command" => Some(own_program.to_string()),
                "mcp_ticket" => Some(path("ticket")),
                "usage_file" => Some(path("usage.json")),
                "prompt" => Some(prompt.clone()),
                "conversation" => Some(opening.conversation.into()),
                "parent" => Some(opening.parent.into()),
                "model" => spec.model.clone(),
                "effort" => spec.effort.clone(),
                _ => None,
            })
        };
        let options = [(&profile.model, &spec.model), (&profile.effort, &spec.effort)];
        let options =
            options.into_iter().filter(|(_, given)| given.is_some()).flat_map(|(words, _)| words.iter().flatten());
        let mut command = Command::new(&profile.command[0]);
        command.args(profile.command[1..].iter().chain(opening.words).chain(options).map(fill));
        command.envs(profile.env.iter().map(|(name, value)| (name, fill(value)))).current_dir(&host.empty_dir);
        // So that Ctrl-C reaches only us, and whatever the program starts can be stopped with it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);

        let mut entry = json!({"type": "stdio", "command": own_program, "args": ["attach", path("ticket")]});
        json_patch::merge(&mut entry, &Value::from(profile.mcp_server.clone()));
        // Files in place of pipes, so that neither side can block the other.
        let mut prepare = || -> io::Result<()> {
            fs::create_dir_all(&host.empty_dir)?;
            fs::write(path("mcp.json"), json!({"mcpServers": {"forkflush": entry}}).to_string())?;
            fs::write(path("stdin"), if profile.mentions("prompt") { "" } else { &prompt })?;
            command
                .stdin(File::open(path("stdin"))?)
                .stdout(File::create(path("stdout"))?)
                .stderr(File::create(path("stderr"))?);
            Ok(())
        };
        prepare().or_failed(cannot_write)?;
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

    /// Asks it to end, and then insists.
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
        let path: PathBuf = self.dir.path().join(name);
        String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into()
    }

    pub fn usage_report(&self, profile: &Profile) -> String {
        self.read(if profile.mentions("usage_file") { "usage.json" } else { "stdout" })
    }

    /// What it printed, as a line that may be journalled.
    pub fn last_words(&self, secrets: &[String]) -> String {
        let stdout = self.read("stdout");
        let report = serde_json::from_str::<Value>(&stdout).unwrap_or_default();
        let said = ["result", "message", "error"].iter().find_map(|key| report[key].as_str()).unwrap_or(&stdout);
        let printed =
            secrets.iter().fold(format!("{} {said}", self.read("stderr")), |text, it| text.replace(it, "[hidden]"));
        text::one_line(&text::cut_middle(&printed, 600), 700)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
