//! Links in the kernels, which are faster forms of some of the large module's functions.
//!
//! Kernels are linked by name, as the extension is, but consist of code only. Each takes over the table slot of the
//! function that it replaces, and goes into that function's part. So kernels change nothing that a live snapshot holds,
//! and are compiled only for a program that reaches them.

use std::collections::hash_map::Entry;

use super::SplitError;
use super::link::{Program, join};
use super::read::Module;

/// Links the kernels into a program, and decides which function's part each goes into.
pub(super) fn add<'a>(program: &mut Program<'a>, kernels: Module<'a>) -> Result<(), SplitError> {
    check_is_only_code(&kernels)?;
    let first = program.module.functions.len() as u32;
    join(program, kernels)?;
    // A function that several kernels call goes with the first of them.
    for (&replaced, &kernel) in &program.replacements {
        let mut unvisited = vec![kernel];
        while let Some(id) = unvisited.pop() {
            if id >= first
                && let Entry::Vacant(vacant) = program.placed_with.entry(id)
            {
                vacant.insert(replaced);
                unvisited.extend(program.module.functions[id as usize].direct_callees());
            }
        }
    }
    Ok(())
}

fn check_is_only_code(kernels: &Module<'_>) -> Result<(), SplitError> {
    let mut imported_from = kernels.functions.iter().filter_map(|function| function.imported_from);
    let forbidden = if !kernels.data.is_empty() {
        "data"
    } else if !kernels.table.is_empty() {
        "places in the table"
    } else if kernels.globals.len() > 1 {
        "a global other than the stack pointer"
    } else if kernels.exports.iter().any(|(name, _)| !name.starts_with("replace.")) {
        "an export that replaces nothing"
    } else if imported_from.any(|module| !["env", "original"].contains(&module)) {
        "an import from the host"
    } else {
        return Ok(());
    };
    Err(format!("the kernels may not have {forbidden}").into())
}

#[cfg(test)]
mod tests {
    use super::super::Split;

    /// `$double` is the only function outside the core.
    const LARGE: &str = r#"(module
        (memory 1) (global (mut i32) (i32.const 1024)) (table 2 funcref) (elem (i32.const 1) $double)
        (func $main (result i32) (call $double (call $seed)))
        (func $seed (result i32) (i32.const 1))
        (func $double (param i32) (result i32) (i32.mul (local.get 0) (i32.const 2))))"#;
    const EXTENSION: &str = r#"(module (global (mut i32) (i32.const 512))
        (func $other_seed (export "replace.seed") (result i32) (i32.const 2)))"#;

    /// Returns the core and the part.
    fn split(kernels: Option<&str>) -> crate::common::Result<Vec<Vec<u8>>> {
        let split: Split = toml::from_str("extension = ''\ncore = [['main', 'seed']]\ncore_with_callees = []").unwrap();
        let assemble = |text: &str| wat::parse_str(text).unwrap();
        split.apply(&assemble(LARGE), &assemble(EXTENSION), kernels.map(assemble).as_deref())
    }

    #[test]
    fn a_kernel_and_its_helper_change_only_the_part_of_the_function_that_it_replaces() {
        let kernels = r#"(module
            (import "original" "double" (func $original (param i32) (result i32)))
            (func $fast_double (export "replace.double") (param i32) (result i32) (call $helper (local.get 0)))
            (func $helper (param i32) (result i32) (call $original (local.get 0))))"#;
        let (without, with) = (split(None).unwrap(), split(Some(kernels)).unwrap());
        assert_eq!((without.len(), with.len()), (2, 2));
        assert_eq!(with[0], without[0]);
        let part = String::from_utf8_lossy(&with[1]);
        assert!(part.contains("fast_double") && part.contains("helper"));
    }

    /// The extension's variables and table slots are in every live snapshot.
    #[test]
    fn earlier_cores_are_listed_only_while_the_extension_is_theirs() {
        let hash = blake3::hash(include_bytes!("../bundled/python-extension.wasm.xz")).to_string();
        let advice = "empty `earlier_cores` in python-sci.toml, and put the new hash here";
        assert_eq!(hash, "084b4b53e1384f3ff7eb7338ad99732d81cc3975f124947858e29bb066b8791f", "{advice}");
    }

    #[test]
    fn kernels_that_are_more_than_code_are_refused() {
        for (content, reason) in [
            (r#"(memory 1) (data (i32.const 600) "a")"#, "may not have data"),
            ("(table 9 funcref) (elem (i32.const 8) $f) (func $f)", "places in the table"),
            ("(global (mut i32) (i32.const 0)) (global (mut i32) (i32.const 0))", "a global"),
            (r#"(func (export "run"))"#, "replaces nothing"),
            (r#"(import "forkflush" "spawn" (func))"#, "an import from the host"),
            (r#"(func (export "replace.seed") (result i32) (i32.const 3))"#, "replaced twice"),
        ] {
            let error = split(Some(&format!("(module {content})"))).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
