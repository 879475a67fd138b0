//! The commands for time, users, the status of files, and running other commands.

#[cfg(target_os = "wasi")]
mod absent;
#[cfg(target_os = "wasi")]
mod chown;
#[cfg(target_os = "wasi")]
mod identity;
#[cfg(target_os = "wasi")]
mod launch;
#[cfg(target_os = "wasi")]
mod timeout;

fn main() {
    #[cfg(target_os = "wasi")]
    support::run(&[
        ("arch", uu_arch::uumain),
        ("chgrp", |args| support::report(chown::chgrp(args))),
        ("chown", |args| support::report(chown::chown(args))),
        ("date", uu_date::uumain),
        ("df", |args| support::report(absent::df(args))),
        ("du", uu_du::uumain),
        ("env", uu_env::uumain),
        ("groups", |args| support::report(identity::groups(args))),
        ("hostname", |args| support::report(identity::hostname(args))),
        ("id", |args| support::report(identity::id(args))),
        ("mkfifo", |args| support::report(absent::mkfifo(args))),
        ("nice", |args| support::report(launch::nice(args))),
        ("nohup", |args| support::report(launch::nohup(args))),
        ("nproc", uu_nproc::uumain),
        ("printenv", uu_printenv::uumain),
        ("stat", uu_stat::uumain),
        ("stdbuf", |args| support::report(launch::stdbuf(args))),
        ("sync", |args| support::report(absent::sync(args))),
        ("timeout", |args| support::report(timeout::main(args))),
        ("touch", uu_touch::uumain),
        ("tty", uu_tty::uumain),
        ("uname", uu_uname::uumain),
        ("whoami", |args| support::report(identity::whoami(args))),
    ]);
}
