//! `sh` and `bash` inside the sandbox. Pipelines, subshells and jobs are processes, and all text is bytes.
//!
//! | Part | Job |
//! |---|---|
//! | `syntax` | parses text into commands |
//! | `expand` | turns words into fields |
//! | `run` | runs commands |
//! | `builtins` | the commands that are part of the shell |
//! | `state` | variables, options, jobs and traps |
//! | `session` | keeps that state in a file, from one shell to the next |
//! | `sys` | the calls of the sandbox |

mod arithmetic;
mod builtins;
mod case;
mod escapes;
mod expand;
mod invocation;
mod pattern;
mod run;
mod session;
mod state;
mod stop;
mod syntax;
mod sys;

fn main() {
    let mut shell = state::Shell::new();
    let ending = shell.start(std::env::args_os().map(|arg| arg.into_encoded_bytes().into()).collect());
    std::process::exit(shell.finish(ending));
}
