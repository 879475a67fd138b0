//! Builds `guest-sdk/cc/support/lib`, which the C driver links into programs.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::toolchain::{TARGET, home, sysroot};
use crate::{c_compiler, output_of, repository};

pub const NAME: &str = "cc-support";

const DIR: &str = "guest-sdk/cc/support";
const FLAGS: &str = "--no-default-config -O2 -msimd128 -w -fno-ident -isystem include -D_GNU_SOURCE \
    -D_WASI_EMULATED_PROCESS_CLOCKS -D_WASI_EMULATED_SIGNAL -D_WASI_EMULATED_MMAN -D_WASI_EMULATED_GETPID";
/// The driver's `Features::All`.
const ALL_FEATURES: &str = "-matomics -fwasm-exceptions -mllvm -wasm-use-legacy-eh=false -mllvm -wasm-enable-sjlj";

/// A file that the driver's `link.rs` names: an archive, or the object of one source.
struct Product {
    name: &'static str,
    flags: &'static str,
    sources: &'static str,
}

const PRODUCTS: [Product; 5] = [
    Product { name: "startup.o", flags: "", sources: "startup.c" },
    Product {
        name: "on_demand.a",
        flags: "",
        sources: "rand.c clock.c int128.c exceptions/report.cpp \
            streams/doubles.cpp streams/integers.cpp streams/standard.cpp streams/text.cpp \
            posix/alarm.c posix/children.c posix/descriptor_table.c posix/descriptors.c posix/interruptions.c \
            posix/jumps.c posix/modes.c posix/pause.c posix/permissions.c posix/processes.c posix/signal_sets.c \
            posix/signals.c posix/sleep.c posix/spawn.c posix/spawn_options.c posix/system.c posix/temporary_files.c \
            posix/wait.c threads/atomic_waits.c threads/atomics.c threads/barriers.c threads/c11.c \
            threads/conditions.c threads/locals.c threads/lone_stdio.c threads/mutexes.c threads/rwlocks.c \
            threads/semaphores.c threads/threads.c threads/waiting.c",
    },
    // For a C++ program that is built without exceptions.
    Product { name: "never_caught.a", flags: "", sources: "exceptions/never_caught.cpp" },
    // For one that is built with them.
    Product { name: "uncaught.o", flags: ALL_FEATURES, sources: "exceptions/uncaught.cpp" },
    // For a program that can start a thread.
    Product { name: "threads.a", flags: ALL_FEATURES, sources: "threads/stacks.c threads/start.c threads/stdio.c" },
];

/// Writes a tar file of the products, and returns the repository's files that went into it.
pub fn build(destination: &Path) -> Result<BTreeSet<String>> {
    let mut bundle = tar::Builder::new(Vec::new());
    for product in &PRODUCTS {
        let bytes = compile(product)?;
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        bundle.append_data(&mut header, format!("lib/{}", product.name), &bytes[..])?;
    }
    fs::write(destination, liblzma::encode_all(&bundle.into_inner()?[..], 9)?)?;

    let mut sources = BTreeSet::from(["xtask/src/cc_support.rs".into()]);
    add_files_below(&format!("{DIR}/lib"), &mut sources)?;
    add_files_below(&format!("{DIR}/include"), &mut sources)?;
    Ok(sources)
}

fn compile(product: &Product) -> Result<Vec<u8>> {
    let objects_dir = home()?.join(NAME);
    if objects_dir.exists() {
        fs::remove_dir_all(&objects_dir)?;
    }
    fs::create_dir(&objects_dir)?;
    let mut objects = Vec::new();
    for source in product.sources.split_whitespace() {
        let object = objects_dir.join(source.replace('/', "-")).with_extension("o");
        let mut clang = Command::new(c_compiler::tool("clang")?);
        clang.current_dir(repository().join(DIR));
        clang.args(FLAGS.split_whitespace()).args(product.flags.split_whitespace());
        clang.arg(if source.ends_with(".c") { "-std=gnu17" } else { "-std=gnu++17" });
        clang.arg(format!("--target={TARGET}")).arg("--sysroot").arg(sysroot()?);
        output_of(clang.arg("-c").arg(format!("lib/{source}")).arg("-o").arg(&object))?;
        objects.push(object);
    }
    let path = objects_dir.join(product.name);
    if product.name.ends_with(".a") {
        // The linker reads the members' own symbols, so an index would only take room.
        output_of(Command::new(c_compiler::tool("llvm-ar")?).arg("rcSD").arg(&path).args(objects))?;
        return Ok(fs::read(path)?);
    }
    Ok(fs::read(&objects[0])?)
}

fn add_files_below(dir: &str, files: &mut BTreeSet<String>) -> Result<()> {
    for entry in fs::read_dir(repository().join(dir))? {
        let entry = entry?;
        let path = format!("{dir}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            add_files_below(&path, files)?;
        } else {
            files.insert(path);
        }
    }
    Ok(())
}
