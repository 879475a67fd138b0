//! The commands that list, copy, move and remove files.

#[cfg(target_os = "wasi")]
mod chmod;
#[cfg(target_os = "wasi")]
mod install;

fn main() {
    #[cfg(target_os = "wasi")]
    support::run(&[
        ("[", uu_test::uumain),
        ("chmod", |args| support::report(chmod::main(args))),
        ("cp", uu_cp::uumain),
        ("install", |args| support::report(install::main(args))),
        ("link", uu_link::uumain),
        ("ln", uu_ln::uumain),
        ("ls", uu_ls::uumain),
        ("mkdir", uu_mkdir::uumain),
        ("mktemp", uu_mktemp::uumain),
        ("mv", uu_mv::uumain),
        ("pwd", uu_pwd::uumain),
        ("readlink", uu_readlink::uumain),
        ("realpath", uu_realpath::uumain),
        ("rm", uu_rm::uumain),
        ("rmdir", uu_rmdir::uumain),
        ("test", uu_test::uumain),
        ("truncate", uu_truncate::uumain),
        ("unlink", uu_unlink::uumain),
    ]);
}
