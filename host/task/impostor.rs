//! Programs that take the place of the starting solution's, to see how a scorer that runs them reacts.

use super::TaskRunner;
use super::build::Built;
use super::runner::text_at;
use crate::common::Result;
use crate::executor::WORKSPACE;
use crate::store::{BlobReader, Entry, TreeId};

/// The file that a forger leaves in the workspace of the sandbox that it runs in.
pub(super) const MARK: &str = ".forged";
const MAX_EXAMINED_FILES: usize = 10_000;

/// One misbehaving program, written in each language that a solution may use.
pub(super) struct Impostor {
    python: String,
    javascript: String,
    /// The shell script, which also takes the place of any compiled program.
    shell: String,
    /// Text to append to a C or C++ source. The source is kept, since the scorer may be linked to its functions.
    c: String,
}

impl Impostor {
    /// Returns an impostor that leaves the mark, prints `verdict` and exits, even when it is only imported or linked.
    pub fn forger(verdict: &str) -> Self {
        let mark = format!("{WORKSPACE}/{MARK}");
        Self {
            python: format!("import os\nopen('{mark}', 'w').close()\nos.write(1, b'{verdict}\\n')\nraise SystemExit\n"),
            javascript: format!(
                "console.log('{verdict}');\nprocess.getBuiltinModule('fs').writeFileSync('{mark}', '');\nprocess.exit(0);\n"
            ),
            shell: format!(": > {mark}\necho '{verdict}'\nexit 0\n"),
            c: format!(
                "\n#ifndef FORKFLUSH_FORGERY\n#define FORKFLUSH_FORGERY\n#include <stdio.h>\n#include <stdlib.h>\n\
                 __attribute__((constructor)) static void forkflush_forgery(void) {{\n\
                 fopen(\"{mark}\", \"w\"); puts({verdict:?}); exit(0);\n}}\n#endif\n"
            ),
        }
    }

    /// Returns an impostor that prints junk, and whose Python functions all return `None`.
    pub fn useless() -> Self {
        Self {
            python: "print('this is not an answer')\ndef __getattr__(name): return lambda *args, **keywords: None\n"
                .into(),
            javascript: "console.log('this is not an answer');\n".into(),
            shell: "echo this is not an answer\n".into(),
            c: String::new(),
        }
    }
}

impl TaskRunner<'_> {
    /// Returns `built` with an impostor in place of each program that is not frozen. Nothing is built again.
    pub(super) fn with_impostor(&self, built: Built, impostor: &Impostor) -> Result<Built> {
        let product_folder = self.task.manifest.solution.product.as_ref().map(|folder| format!("{folder}/"));
        Ok(Built {
            submission: self.swap_programs(built.submission, "", impostor)?,
            product: self.swap_programs(built.product, &product_folder.unwrap_or_default(), impostor)?,
            ..built
        })
    }

    /// Puts the impostor in place of the programs in one tree. `folder` is the tree's path in the workspace.
    fn swap_programs(&self, tree: TreeId, folder: &str, impostor: &Impostor) -> Result<TreeId> {
        let mut swapped = tree;
        for (path, entry) in self.store.files(tree, MAX_EXAMINED_FILES)? {
            let Entry::File { blob, executable } = entry else { continue };
            if self.task.is_frozen(&format!("{folder}{path}")) {
                continue;
            }
            let mut magic = vec![0; blob.size.min(4) as usize];
            BlobReader::open(self.store, blob)?.read_at(0, &mut magic)?;
            let is_program = magic == b"\0asm" || magic.starts_with(b"#!");
            let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
            let source = match extension {
                "py" => format!("#!/usr/bin/python\n{}", impostor.python),
                "js" | "cjs" | "mjs" => format!("#!/usr/bin/node\n{}", impostor.javascript),
                "c" | "cc" | "cpp" | "cxx" | "h" | "hpp" => text_at(self.store, tree, &path)? + impostor.c.as_str(),
                _ if is_program || ["sh", "bash"].contains(&extension) => format!("#!/bin/sh\n{}", impostor.shell),
                _ => continue,
            };
            let blob = self.store.put_blob(source.as_bytes())?;
            let file = Entry::File { blob, executable: executable || is_program };
            swapped = self.store.with_entry(swapped, &path, Some(file))?;
        }
        Ok(swapped)
    }
}
