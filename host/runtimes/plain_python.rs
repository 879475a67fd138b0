//! Decides whether a Python command is *plain*: a script that only computes, reads and writes.
//!
//! A plain script runs on the *image*, a small interpreter that has been started already. Any other command needs the
//! full Python, which is slower to fetch and to start. The source is only searched for words, and any doubt counts as
//! not plain.

use std::collections::BTreeSet;

use crate::sandbox::ReadFile;

/// A script that leads to more modules than this is not plain.
const MAX_MODULES: usize = 32;
/// The first line of a module of ours that runs on the image, although a search for words would reject it.
const KNOWN_AS_PLAIN: &str = "# forkflush: this module runs on either Python.";
/// The only `PYTHON…` variables that a plain command may have.
const PLAIN_VARIABLES: [&str; 2] = ["PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"];
/// The plain modules. Each is complete in the image, and leads to no process, thread, signal or further import.
const MODULES: &str = "__future__ abc argparse array ast base64 binascii bisect calendar cmath collections configparser \
    contextlib copy csv dataclasses datetime decimal difflib enum errno fnmatch fractions functools glob graphlib gzip \
    hashlib heapq html io itertools json keyword math numbers operator pathlib pprint random re shlex statistics \
    string struct tempfile textwrap time tomllib traceback types typing unicodedata warnings weakref zlib";
/// Modules of which only these names are plain.
const PARTLY_PLAIN: [(&str, &str); 3] = [
    ("gc", "collect disable enable freeze set_threshold"),
    (
        "os",
        "O_APPEND O_CREAT O_EXCL O_RDONLY O_RDWR O_TRUNC O_WRONLY chdir close environ fspath fstat ftruncate getcwd getenv \
        linesep link listdir lseek lstat makedirs mkdir open path read readlink remove rename replace rmdir scandir sep \
        stat symlink truncate unlink urandom utime walk write",
    ),
    (
        "sys",
        "argv byteorder exc_info exit float_info getrecursionlimit intern maxsize set_int_max_str_digits \
        setrecursionlimit stderr stdin stdout",
    ),
];
/// Words that can run code which is not in the source.
const DYNAMIC_WORDS: &str = "__builtins__ __import__ __loader__ __spec__ breakpoint eval exec help";
/// Words for what the image lacks or gets wrong. Its `__file__`, for example, is a relative path.
const UNLIKE_LINUX: &str = "__file__ chmod frozendict process_time process_time_ns st_mode";
/// The modules that the image has imported in addition to [`MODULES`].
const ALSO_IMPORTED: &str = "annotationlib asyncio atexit builtins codecs codeop compression concurrent contextvars \
    copyreg dis email encodings genericpath gettext http httpx httpx2 importlib inspect ipaddress linecache locale logging \
    marshal ntpath opcode posix posixpath pyexpat quopri reprlib requests runpy select selectors shutil signal site socket \
    sqlite3 stat subprocess threading token tokenize urllib uuid xml zipfile zipimport";

/// Whether Python with these arguments and variables would run a plain script.
pub(super) fn is_plain(args: &[Vec<u8>], env: &[Vec<u8>], read_file: ReadFile<'_>) -> bool {
    let is_special = |variable: &Vec<u8>| {
        variable.starts_with(b"PYTHON") && !PLAIN_VARIABLES.iter().any(|name| variable.starts_with(name.as_bytes()))
    };
    if env.iter().any(is_special) {
        return false;
    }
    let args = Vec::from_iter(args.iter().skip(1).take(3).map(|arg| str::from_utf8(arg).unwrap_or("-")));
    let (folder, source) = match args.strip_prefix(&["-u"]).unwrap_or(&args) {
        ["-c", code, ..] => (".", Some(code.as_bytes().to_vec())),
        [script, ..] if script.ends_with(".py") && !script.starts_with('-') => {
            (script.rsplit_once('/').map_or(".", |(folder, _)| folder), read_file(script))
        }
        _ => return false,
    };
    match source {
        Some(source) => is_plain_with_imports(source, folder, read_file),
        None => false,
    }
}

/// Whether a script is plain, and so are all modules that it imports from its own `folder`.
fn is_plain_with_imports(source: Vec<u8>, folder: &str, read_file: ReadFile<'_>) -> bool {
    let mut unread = vec![source];
    let mut seen = BTreeSet::new();
    while let Some(source) = unread.pop() {
        let source = String::from_utf8_lossy(&source);
        if source.starts_with(KNOWN_AS_PLAIN) {
            continue;
        }
        let Some(imported) = imports_if_plain(&source) else { return false };
        for module in imported {
            if !seen.insert(module.to_owned()) {
                continue;
            }
            let is_library = has_word(MODULES, module) || plain_names_of(module).is_some();
            let is_package = read_file(&format!("{folder}/{module}/__init__.py")).is_some();
            match read_file(&format!("{folder}/{module}.py")) {
                _ if is_package => return false,
                // The image would not see a file that hides a module which it has imported already.
                Some(own) if !is_library && !has_word(ALSO_IMPORTED, module) => unread.push(own),
                None if is_library => {}
                _ => return false,
            }
        }
        if seen.len() > MAX_MODULES {
            return false;
        }
    }
    true
}

fn has_word(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

fn plain_names_of(module: &str) -> Option<&'static str> {
    PARTLY_PLAIN.iter().find(|(name, _)| *name == module).map(|(_, names)| *names)
}

/// The top-level modules that a source imports, or `None` if the source is not plain for another reason than those.
fn imports_if_plain(source: &str) -> Option<Vec<&str>> {
    let tokens = Vec::from_iter(source.split_inclusive('\n').flat_map(tokens));
    let mut imported = Vec::new();
    let mut index = 0;
    while let Some(&token) = tokens.get(index) {
        index += 1;
        let rest = &tokens[index..];
        if token == "from" && starts_like_from_import(rest) {
            let statement = rest_of_statement(rest);
            imported.push(module_of_from_import(statement)?);
            index += statement.len();
        } else if token == "import" {
            let statement = rest_of_statement(rest);
            for item in statement.split(|token| *token == ",") {
                imported.push(module_of_import(item)?);
            }
            index += statement.len();
        } else if !is_plain_use(token, rest) {
            return None;
        }
    }
    Some(imported)
}

/// The tokens up to the end of the statement that they start in.
fn rest_of_statement<'a, 'source>(tokens: &'a [&'source str]) -> &'a [&'source str] {
    tokens.split(|token| ["\n", ";", "#"].contains(token)).next().unwrap_or_default()
}

/// The top-level module in the tokens after a `from`, or `None` if a name that is imported from it is not plain.
fn module_of_from_import<'a>(statement: &[&'a str]) -> Option<&'a str> {
    let names = &statement[statement.iter().position(|token| *token == "import")? + 1..];
    let module = statement[0];
    match plain_names_of(module) {
        Some(plain) if !names.iter().all(|name| *name == "," || has_word(plain, name)) => None,
        _ => Some(module),
    }
}

/// The top-level module of one item of an `import`, such as `math as m`, or `None` if the item is not plain.
fn module_of_import<'a>(item: &[&'a str]) -> Option<&'a str> {
    let module = *item.first()?;
    // Under another name, the uses of a partly plain module would not be found.
    let hides_uses = plain_names_of(module).is_some() && item.contains(&"as");
    (is_word(module) && !item.contains(&"\\") && !hides_uses).then_some(module)
}

/// Whether a token outside an import statement is plain. `rest` are the tokens after it.
fn is_plain_use(token: &str, rest: &[&str]) -> bool {
    if let Some(plain_names) = plain_names_of(token) {
        return matches!(rest, [".", name, ..] if has_word(plain_names, name));
    }
    match (token, rest) {
        // The image takes an empty path for the current directory.
        ("path", [".", "exists" | "lexists" | "isdir", ..]) => false,
        ("lazy", ["import" | "from", ..]) => false,
        _ => !has_word(DYNAMIC_WORDS, token) && !has_word(UNLIKE_LINUX, token),
    }
}

/// Whether the tokens after a `from` are a dotted name and then `import`.
fn starts_like_from_import(tokens: &[&str]) -> bool {
    match tokens {
        [name, "import", ..] => is_word(name),
        [name, ".", rest @ ..] => is_word(name) && starts_like_from_import(rest),
        _ => false,
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

/// Splits a line into its words, its end, and each other character that is not a space. What is surely a comment is
/// left out.
fn tokens(mut line: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut may_be_in_string = false;
    while let Some(first) = line.chars().next() {
        may_be_in_string |= matches!(first, '"' | '\'');
        if first == '#' && !may_be_in_string {
            tokens.push("\n");
            break;
        }
        let word_length = line.find(|character| !is_word_character(character)).unwrap_or(line.len());
        let (token, rest) = line.split_at(word_length.max(first.len_utf8()));
        if first == '\n' || !first.is_whitespace() {
            tokens.push(token);
        }
        line = rest;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(args: &[&str], files: &[(&str, &str)]) -> bool {
        let args = Vec::from_iter(["python"].iter().chain(args).map(|arg| arg.as_bytes().to_vec()));
        let mut read =
            |path: &str| files.iter().find(|(name, _)| *name == path).map(|(_, text)| text.as_bytes().to_vec());
        is_plain(&args, &[], &mut read)
    }

    #[test]
    fn scripts_that_only_compute_are_plain() {
        for source in [
            "pass  # ask for help, or import numpy",
            "import sys, math as m  # for the input\r\nprint(m.sqrt(int(sys.stdin.read())))",
            "from sys import stdin, argv; from collections.abc import (\n  Set,\n)",
            "import os.path\ndef f():\n    yield from os.environ  # from here on",
        ] {
            assert!(check(&["-u", "-c", source], &[]), "{source}");
        }
    }

    #[test]
    fn whatever_could_need_more_is_not() {
        for source in [
            "def f():\n    import numpy",
            "if True: import math, scipy.linalg as l",
            "import math, \\\n numpy",
            "from numpy.linalg import norm",
            "from . import x",
            "import os; os.system('ls')",
            "import os as o",
            "print('#', __file__)",
            "import os; os.path.exists('')",
            "from os import system",
            "from os import (\n system)",
            "from sys import *",
            "import sys; getattr(sys, 'executable')",
            "__import__('numpy')",
            "exec('imp' + 'ort numpy')",
            "lazy import math",
        ] {
            assert!(!check(&["-c", source], &[]), "{source}");
        }
        for args in [&[][..], &["-"], &["-O", "-c", "pass"], &["-m", "json"], &["missing.py"]] {
            assert!(!check(args, &[]), "{args:?}");
        }
    }

    #[test]
    fn files_beside_the_script_are_followed() {
        let with = |name, helper| {
            check(
                &["src/main.py"],
                &[("src/main.py", "import random, helper"), ("src/helper.py", "import main"), (name, helper)],
            )
        };
        assert!(with("other.py", "import numpy"));
        assert!(!with("src/random.py", ""));
        assert!(!with("src/random/__init__.py", ""));
        assert!(!check(&["main.py"], &[("main.py", "import helper"), ("./helper.py", "import numpy")]));
    }
}
