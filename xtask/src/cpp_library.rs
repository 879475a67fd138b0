//! Builds libc++, libc++abi and libunwind. The toolchain's own copies have no exceptions, and are not optimised.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::toolchain::{TARGET, home, sysroot};
use crate::{c_compiler, output_of, repository};

pub const NAME: &str = "libcxx";

/// Zig's wheel carries the sources of LLVM 21.1's libraries, which match the toolchain's headers.
const PACKAGE: &str = "ziglang==0.16.0";
const PLATFORM: &str = "manylinux_2_12_x86_64";
const WHEEL: &str = "ziglang-0.16.0-py3-none-manylinux_2_12_x86_64.manylinux2010_x86_64.musllinux_1_1_x86_64.whl";
const WHEEL_SHA256: &str = "9fcda73f62b851dd72a54b710ad40a209896db14cfb13649e62191243556342b";

const ERRNO_HEADER: &str = "guest-sdk/cc/support/include/__errno.h";
const FLAGS: &str = "--no-default-config -O2 -w -DNDEBUG -D_GNU_SOURCE -fno-ident -fvisibility=hidden \
    -D_LIBCPP_BUILDING_LIBRARY -Ilibcxx/src -Ilibcxxabi/include -Ilibunwind/include";
const FOLDERS: [&str; 3] = ["libcxx", "libcxxabi", "libunwind"];

/// Sources of one library. The rest of libc++ is in `guest-sdk/cc/support`, and the toolchain has the rest of libc++abi.
struct Part {
    folder: &'static str,
    flags: &'static str,
    sources: &'static str,
}

const LIBCXX: Part = Part {
    folder: "libcxx",
    flags: "-std=c++23 -DLIBCXX_BUILDING_LIBCXXABI -D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES -Ilibcxx/libc \
        -DLIBC_NAMESPACE=__llvm_libc_common_utils",
    sources: "algorithm.cpp any.cpp barrier.cpp bind.cpp call_once.cpp charconv.cpp chrono.cpp condition_variable.cpp \
        condition_variable_destructor.cpp error_category.cpp exception.cpp expected.cpp \
        filesystem/directory_entry.cpp filesystem/directory_iterator.cpp filesystem/filesystem_clock.cpp \
        filesystem/filesystem_error.cpp filesystem/int128_builtins.cpp filesystem/operations.cpp \
        filesystem/path.cpp fstream.cpp functional.cpp future.cpp hash.cpp ios.cpp ios.instantiations.cpp \
        iostream.cpp locale.cpp memory.cpp memory_resource.cpp mutex.cpp mutex_destructor.cpp new_helpers.cpp \
        optional.cpp ostream.cpp print.cpp random.cpp random_shuffle.cpp regex.cpp ryu/d2fixed.cpp ryu/d2s.cpp \
        ryu/f2s.cpp shared_mutex.cpp stdexcept.cpp string.cpp strstream.cpp system_error.cpp thread.cpp \
        valarray.cpp variant.cpp vector.cpp",
};
const ABI: Part = Part {
    folder: "libcxxabi",
    flags: "-std=c++23 -D_LIBCXXABI_BUILDING_LIBRARY",
    sources: "cxa_aux_runtime.cpp cxa_guard.cpp cxa_vector.cpp private_typeinfo.cpp stdlib_new_delete.cpp",
};
const ABI_OF_EXCEPTIONS: Part = Part {
    folder: "libcxxabi",
    // The usual report of an uncaught exception would put the whole demangler into every program.
    flags: "-std=c++23 -D_LIBCXXABI_BUILDING_LIBRARY -DLIBCXXABI_SILENT_TERMINATE",
    sources: "cxa_default_handlers.cpp cxa_exception.cpp cxa_exception_storage.cpp cxa_handlers.cpp cxa_personality.cpp",
};
const UNWINDER: Part =
    Part { folder: "libunwind", flags: "-std=c11 -D_LIBUNWIND_HIDE_SYMBOLS", sources: "Unwind-wasm.c" };

struct Variant {
    archive: &'static str,
    flags: &'static str,
    parts: &'static [Part],
}

/// One for each of the driver's `Features`.
const VARIANTS: [Variant; 2] = [
    Variant { archive: "basic.a", flags: "-fno-exceptions", parts: &[LIBCXX, ABI] },
    Variant {
        archive: "all.a",
        flags: "-matomics -fwasm-exceptions -mllvm -wasm-use-legacy-eh=false -D__WASM_EXCEPTIONS__",
        parts: &[LIBCXX, ABI, ABI_OF_EXCEPTIONS, UNWINDER],
    },
];

/// Writes a tar file of the archives with the licences beside it, and returns the repository's files that went into it.
pub fn build(destination: &Path) -> Result<BTreeSet<String>> {
    let sources = sources()?;
    let mut bundle = tar::Builder::new(Vec::new());
    for variant in &VARIANTS {
        let archive = compile(&sources, variant)?;
        let mut header = tar::Header::new_ustar();
        header.set_size(archive.len() as u64);
        header.set_mode(0o644);
        bundle.append_data(&mut header, format!("lib/{}", variant.archive), &archive[..])?;
    }
    fs::write(destination, liblzma::encode_all(&bundle.into_inner()?[..], 9)?)?;

    let mut notices = format!("{NAME}.tar.xz is built from these libraries of LLVM, whose notices follow.\n");
    for folder in FOLDERS {
        let licence = fs::read_to_string(sources.join(folder).join("LICENSE.TXT"))?;
        notices.push_str(&format!("\n======== {folder}\n\n{}\n", licence.trim()));
    }
    fs::write(destination.with_file_name(format!("{NAME}-licences.txt")), notices)?;
    Ok(BTreeSet::from([ERRNO_HEADER.into(), "xtask/src/cpp_library.rs".into()]))
}

/// Returns the variant's archive.
fn compile(sources: &Path, variant: &Variant) -> Result<Vec<u8>> {
    let objects_dir = sources.join("objects");
    if objects_dir.exists() {
        fs::remove_dir_all(&objects_dir)?;
    }
    fs::create_dir(&objects_dir)?;
    let mut objects = Vec::new();
    for part in variant.parts {
        for name in part.sources.split_whitespace() {
            let object = objects_dir.join(name.replace('/', "-")).with_extension("o");
            let mut clang = Command::new(c_compiler::tool("clang")?);
            clang
                .current_dir(sources)
                .args([FLAGS, variant.flags, part.flags].into_iter().flat_map(str::split_whitespace));
            clang.arg(format!("--target={TARGET}")).arg("--sysroot").arg(sysroot()?);
            clang.arg("-include").arg(repository().join(ERRNO_HEADER));
            output_of(clang.arg("-c").arg(format!("{}/src/{name}", part.folder)).arg("-o").arg(&object))?;
            objects.push(object);
        }
    }
    let archive = objects_dir.join(variant.archive);
    output_of(Command::new(c_compiler::tool("llvm-ar")?).arg("rcsD").arg(&archive).args(objects))?;
    Ok(fs::read(archive)?)
}

/// The folder that holds a folder for each library.
fn sources() -> Result<PathBuf> {
    let home = home()?;
    let wheel = home.join(WHEEL);
    if !wheel.exists() {
        let mut download = Command::new("pip3");
        download.args(["download", "--quiet", "--no-deps", "--only-binary=:all:", "--platform", PLATFORM, PACKAGE]);
        output_of(download.current_dir(&home)).context("the C++ library needs pip3, to fetch its sources")?;
    }
    let digest = format!("{:x}", Sha256::digest(fs::read(&wheel)?));
    ensure!(digest == WHEEL_SHA256, "{} has the hash {digest}, not {WHEEL_SHA256}", wheel.display());

    let mut archive = zip::ZipArchive::new(fs::File::open(wheel)?)?;
    let sources = home.join(NAME);
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = String::from_utf8_lossy(member.name_raw()).into_owned();
        let Some(path) = name.strip_prefix("ziglang/lib/").map(Path::new) else { continue };
        if member.is_file() && FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            let path = sources.join(path);
            fs::create_dir_all(path.parent().context("a source lies in a folder")?)?;
            std::io::copy(&mut member, &mut fs::File::create(path)?)?;
        }
    }
    Ok(sources)
}
