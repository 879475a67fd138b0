//! Compiles a source file to an object file.

use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

use crate::features::Features;
use crate::flags::{Input, Job, Language, is_among};
use crate::scratch::Scratch;
use crate::step::{self, Step};
use crate::{Failure, INCLUDE_DIR, Result, precompiled, sources};

/// The C++ standard that is used without `-std`, as in g++ 11 to 15.
const DEFAULT_STANDARD: &str = "17";

const COMMON_FLAGS: &str = "-D_GNU_SOURCE -D_WASI_EMULATED_PROCESS_CLOCKS -D_WASI_EMULATED_SIGNAL -D_WASI_EMULATED_MMAN \
    -D_WASI_EMULATED_GETPID -ferror-limit=10 -Wno-unknown-warning-option -Wno-ignored-optimization-argument \
    -Wno-unused-command-line-argument -Wno-error=user-defined-warnings";
/// Flags for fewer, wider loop passes, which pay more here than natively because each pass counts and checks fuel. The
/// vectoriser takes one vector a pass unless told of spare registers. More than two vectors slow short loops.
const SPEED_FLAGS: &str = "-msimd128 -mllvm -unroll-runtime -mllvm -unroll-partial-threshold=100 \
    -mllvm -force-target-max-vector-interleave=2 -mllvm -small-loop-cost=64 \
    -mllvm -force-target-num-scalar-regs=32 -mllvm -force-target-num-vector-regs=32";
/// Flags that turn off work which only LLVM's developers need. This clang has assertions, so it does that by default.
const NO_SELF_CHECKS: &str = "-fno-verify-intermediate-code -fdiscard-value-names";
/// Flags that make clang accept C code which gcc accepts.
const C_FLAGS: &str = "-Wno-error=implicit-function-declaration -Wno-error=implicit-int -Wno-error=int-conversion \
    -Wno-error=incompatible-function-pointer-types";
const CPP_FLAGS: &str = "-Wno-c++11-narrowing -Wno-vla-cxx-extension -Wno-register -Wno-reserved-user-defined-literal \
    -Wno-missing-template-arg-list-after-template-kw -Wno-error=parentheses -Wno-c++20-extensions -Wno-c++23-extensions \
    -Wno-deprecated-literal-operator -fconstexpr-steps=33554432 \
    -D_LIBCPP_DISABLE_DEPRECATION_WARNINGS -D_LIBCPP_ENABLE_CXX17_REMOVED_UNARY_BINARY_FUNCTION \
    -D_LIBCPP_ENABLE_CXX17_REMOVED_BINDERS -D_LIBCPP_ENABLE_CXX17_REMOVED_AUTO_PTR -D_LIBCPP_ENABLE_CXX20_REMOVED_TYPE_TRAITS";
/// Flags that turn atomic operations, and nothing else, into calls of `support/lib/threads/atomics.c`.
const C_ATOMICS_FLAGS: &str = "-Xclang -fsanitize=thread -mllvm -tsan-instrument-memory-accesses=0 \
    -mllvm -tsan-instrument-memintrinsics=0 -mllvm -tsan-instrument-func-entry-exit=0";

/// Flags under which the standard headers might be read differently from how they were precompiled.
const CHANGE_HEADERS: &str = "-D_* -U* -DNDEBUG* -include -imacros -nostdinc* -f* -m* -ansi";
const LEAVE_HEADERS: &str = "-funroll* -fomit-* -fno-omit-* -finline* -ffast-math -fno-math-errno -fno-trapping-math \
    -fsanitize* -fno-strict-aliasing -fwrapv -fpermissive -fexceptions -msimd128";

/// Returns the start of every clang command line. GNU extensions are always on, so fewer headers need precompiling.
pub fn base_args(language: Language, standard: Option<&str>, features: Features) -> Vec<String> {
    let (driver, flags, standard) = match language {
        Language::C => ("clang", C_FLAGS, standard.unwrap_or("gnu17").into()),
        Language::Cpp => ("clang++", CPP_FLAGS, format!("gnu++{}", standard.unwrap_or(DEFAULT_STANDARD))),
    };
    let start = format!("{driver} -std={standard} -isystem {INCLUDE_DIR}");
    let parts = [&start, COMMON_FLAGS, SPEED_FLAGS, NO_SELF_CHECKS, flags, features.compiler_flags()];
    parts.into_iter().flat_map(str::split_whitespace).map(String::from).collect()
}

fn args(job: &Job, language: Language, features: Features) -> io::Result<Vec<String>> {
    let (name, standard) = if language == Language::C { ("c", &job.c_standard) } else { ("c++", &job.cpp_standard) };
    let mut args = base_args(language, standard.as_deref(), features);
    args.push(format!("-working-directory={}", env::current_dir()?.display()));
    args.extend(job.compiler_flags.iter().cloned());
    // These flags come last, so that gcc's own pragmas are harmless even under -Wall -Werror.
    args.extend(["-Wno-unknown-pragmas", "-Wno-ignored-attributes", "-x", name].map(String::from));
    Ok(args)
}

/// Compiles a source to `object`. If `then` is given, its commands run afterwards as part of the same step.
pub fn run(
    job: &Job,
    features: Features,
    scratch: &Scratch,
    input: &Input,
    object: &str,
    then: Option<&Step>,
) -> Result<()> {
    let language = input.language.expect("only a source is compiled");
    let source = sources::read(&input.path)?;
    let mut path = input.path.clone();
    if path == "-" {
        path = scratch.file("stdin");
        fs::write(&path, &source)?;
    }
    let text = String::from_utf8_lossy(&source);
    let headers =
        if job.forces_includes() { None } else { sources::included_by(Path::new(&path), &text, &job.include_dirs) };
    let mut command =
        [args(job, language, features)?, vec!["-c".into(), path.clone(), "-o".into(), object.into()]].concat();
    if sources::any_text(&text, headers.as_deref(), sources::mentions_modes) {
        command.extend(["-include".into(), format!("{INCLUDE_DIR}/__posix/reads_modes.h")]);
    }
    if (language, features) == (Language::C, Features::All)
        && sources::any_text(&text, headers.as_deref(), sources::mentions_atomics)
    {
        command.extend(C_ATOMICS_FLAGS.split_whitespace().map(String::from));
    }
    let known_headers = headers.as_deref().unwrap_or_default();
    let is_experimental = sources::any_text(&text, Some(known_headers), sources::mentions_experimental_headers);
    if is_experimental {
        command.push("-D_LIBCPP_ENABLE_EXPERIMENTAL".into());
    }
    // The files that the joined step reads are known only if they are known for both the compilation and `then`.
    let reads = match headers {
        Some(headers) if then.is_none_or(|then| then.reads.is_some()) => Some([headers, vec![path.into()]].concat()),
        _ => None,
    };
    let step = Step {
        commands: [command].into_iter().chain(then.into_iter().flat_map(|then| then.commands.clone())).collect(),
        reads,
    };

    let standard = job.cpp_standard.as_deref().unwrap_or(DEFAULT_STANDARD);
    let changes_headers = |flag: &String| is_among(flag, CHANGE_HEADERS) && !is_among(flag, LEAVE_HEADERS);
    if language == Language::Cpp
        && !is_experimental
        && precompiled::STANDARDS.contains(&standard)
        && !job.compiler_flags.iter().any(changes_headers)
        && sources::starts_with_library_header(&text)
    {
        let mut quick = step.clone();
        // The flags were checked above. Clang's own check is off, since it would also refuse a different -O level.
        quick.commands[0]
            .extend(["-include-pch", &precompiled::path(standard), "-Xclang", "-fno-validate-pch"].map(Into::into));
        quick.commands.insert(0, vec![format!("{}{standard}", precompiled::MOUNT_COMMAND)]);
        match quick.run(scratch) {
            // Retry without the precompiled header, whose extra names may clash with the source's own.
            Err(failure) if failure.code == 1 && !text.contains("bits/stdc++.h") => {}
            result => return result,
        }
    }
    step.run(scratch)
}

/// Writes a source's make rule, if the job asks for it. The library's headers never change, so they are left out.
pub fn write_dependencies(job: &Job, input: &Input) -> Result<()> {
    if !job.dependencies.are_written || input.path == "-" {
        return Ok(());
    }
    let Some(language) = input.language else { return Ok(()) };
    let target = job.output.clone().unwrap_or_else(|| format!("{}.o", input.stem()));
    let file = job.dependencies.file.as_ref().map_or_else(|| Path::new(&target).with_extension("d"), Into::into);
    let mut args = [args(job, language, Features::All)?, job.dependencies.flags.clone()].concat();
    if job.dependencies.flags.iter().all(|flag| flag == "-MP") {
        args.extend(["-MQ".into(), target]);
    }
    // `-w` hides the warnings, which the compilation has already shown.
    args.extend(["-MM".into(), "-w".into(), input.path.clone()]);
    fs::write(&file, step::llvm(&args, &[])?)
        .map_err(|error| Failure::error(format!("cannot write {}: {error}", file.display())))
}

/// Runs clang for a job such as `-E` or `--version`, where clang prints or writes the result by itself.
pub fn report(job: &Job) -> Result<()> {
    let mut args = args(job, if job.links_cpp { Language::Cpp } else { Language::C }, Features::All)?;
    args.extend(job.output.iter().flat_map(|output| ["-o".into(), output.clone()]));
    if job.compiler_flags.iter().any(|flag| flag == "-M" || flag == "-MM") {
        args.extend(job.dependencies.flags.iter().cloned());
        args.extend(job.dependencies.file.iter().flat_map(|file| ["-MF".into(), file.clone()]));
    }
    let reads_stdin = job.inputs.iter().any(|input| input.path == "-");
    let stdin = if reads_stdin { sources::read("-")? } else { Vec::new() };
    // With several inputs, clang would try to start a process for each.
    let inputs = job.inputs.iter().map(|input| Some(input.path.clone()));
    for input in inputs.chain(job.inputs.is_empty().then_some(None)) {
        let args: Vec<_> = args.iter().cloned().chain(input).collect();
        io::stdout().write_all(&step::llvm(&args, &stdin)?)?;
    }
    Ok(())
}
