//! `git cat-file`, `git hash-object` and `git symbolic-ref`.

use super::{list, succeed_if};
use crate::args::Args;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::object::{Kind, ObjectId};
use crate::repository::Repository;
use crate::{disk, output, refs};

pub fn cat_file(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["p t s e"])?;
    let resolve =
        |name: &str| repo.try_resolve(name)?.ok_or_else(|| Error::Fatal(format!("Not a valid object name {name}")));
    match (args.last_of(&["p", "t", "s", "e"]), &args.operands[..]) {
        (Some("e"), [name]) => return succeed_if(repo.store.read(resolve(name)?).is_ok()),
        (Some(option), [name]) => {
            let id = resolve(name)?;
            match (option, repo.store.read(id)?) {
                ("t", (kind, _)) => outln!("{}", kind.name()),
                ("s", (_, data)) => outln!("{}", data.len()),
                (_, (Kind::Tree, _)) => {
                    for (name, entry) in repo.store.tree(id)? {
                        list::print_tree_entry(&name, entry, false);
                    }
                }
                (_, (_, data)) => output::write(&data),
            }
        }
        (None, [kind, name]) => {
            let Some(kind) = Kind::parse(kind) else { fatal!("invalid object type \"{kind}\"") };
            output::write(&repo.store.read(repo.store.peel(resolve(name)?, kind)?)?.1);
        }
        _ => return Err(Error::Usage("git cat-file needs -p, -t, -s, -e or a type, and an object".into())),
    }
    Ok(())
}

pub fn hash_object(overrides: &Config, words: &[String]) -> Result {
    let args = Args::parse(words, &["w stdin"])?;
    for name in args.has("stdin").then(|| "-".into()).into_iter().chain(args.all_operands()) {
        let data = disk::read_input(&name)?;
        if args.has("w") {
            super::repository(overrides)?.store.write(Kind::Blob, &data)?;
        }
        outln!("{}", ObjectId::of(Kind::Blob, &data));
    }
    Ok(())
}

pub fn symbolic_ref(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["short q|quiet"])?;
    if args.operands != ["HEAD"] {
        unsupported!("any use of 'git symbolic-ref' but reading HEAD");
    }
    match repo.current_branch()? {
        Some(name) if args.has("short") => outln!("{name}"),
        Some(name) => outln!("{}", refs::branch_ref(&name)),
        None if args.has("quiet") => return Err(Error::Exit(1)),
        None => fatal!("ref HEAD is not a symbolic ref"),
    }
    Ok(())
}
