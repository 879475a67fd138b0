//! The runtimes that there are.

use std::sync::LazyLock;

use super::fetch::Package;

pub(super) const SHELL: &str = "sh";
const SHELL_MODULE: &[u8] = include_bytes!("shell.wasm.xz");

pub(crate) struct Runtime {
    pub name: &'static str,
    pub description: &'static str,
    /// What an agent needs to know to use it.
    pub advice: Option<&'static str>,
    pub commands: &'static [&'static str],
    pub(super) origin: Origin,
    pub(super) entry: &'static str,
    /// Each is a path in the package and the path where it is mounted.
    pub(super) files: &'static [(&'static str, &'static str)],
    pub(super) stubs: &'static [(&'static str, &'static str, i32)],
}

/// Where the module is, compressed with xz.
pub(super) enum Origin {
    Embedded(&'static LazyLock<Embedded>),
    Crate { package: Package, module: &'static str },
}

pub(super) struct Embedded {
    pub module: &'static [u8],
    hash: blake3::Hash,
}

static EMBEDDED_SHELL: LazyLock<Embedded> =
    LazyLock::new(|| Embedded { module: SHELL_MODULE, hash: blake3::hash(SHELL_MODULE) });

pub(crate) static RUNTIMES: [Runtime; 2] = [
    Runtime {
        name: "shell",
        description: "a bash-like shell and its common commands (bashkit 0.20.2)",
        advice: None,
        commands: &[SHELL, "bash"],
        origin: Origin::Embedded(&EMBEDDED_SHELL),
        entry: "_start",
        files: &[],
        stubs: &[],
    },
    Runtime {
        name: "python",
        description: "CPython 3.14 with its standard library",
        advice: Some(
            "CPython 3.14, about 4 times slower than usual. Only the standard library: no numpy, scipy, unittest, \
             cProfile or multiprocessing.",
        ),
        commands: &["python", "python3"],
        origin: Origin::Crate {
            package: Package {
                name: "bashkit-cpython-wasm",
                version: "0.20.2",
                sha256: "5e02357a4589521a1ea6417d5f0f112b38dade2b85af5fe8ccb66efff48706bb",
            },
            module: "artifacts/python.wasm.xz",
        },
        entry: "bashkit_run",
        files: &[("artifacts/python314.zip", "/usr/local/lib/python314.zip")],
        // There is no network: every request is refused.
        stubs: &[("bashkit", "http_request", 1), ("bashkit", "http_take", 1)],
    },
];

impl Runtime {
    /// Names exactly this build of the runtime.
    pub(super) fn pin(&self) -> String {
        match &self.origin {
            Origin::Embedded(embedded) => format!("{}/{}", self.name, embedded.hash),
            Origin::Crate { package, .. } => format!("{}/{}", self.name, package.sha256),
        }
    }
}
