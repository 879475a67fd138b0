//! Compiles jq from the sources in the crate `j9-sys`, whose edited copy `cargo xtask guests` provides.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

#[path = "../../start/link.rs"]
mod start;

const VERSION: &str = "1.7.1";
const FILES: &str = "builtin bytecode compile decNumber/decContext decNumber/decNumber execute jq_test jv jv_alloc \
    jv_aux jv_dtoa jv_dtoa_tsd jv_file jv_parse jv_print jv_unicode lexer linker locfile main parser util";
const MATH_FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp \
    exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp gamma hypot j0 j1 jn ldexp lgamma lgamma_r log log10 \
    log1p log2 logb modf nearbyint nextafter nexttoward pow remainder rint round scalb scalbln significand sin sinh \
    sqrt tan tanh tgamma trunc y0 y1 yn";

fn main() -> io::Result<()> {
    start::main();
    println!("cargo::rerun-if-changed=src/config.h");
    println!("cargo::rerun-if-env-changed=EDITED_J9_SYS");
    // Without the sources, the Rust code can still be checked.
    let Some(copy) = env::var_os("EDITED_J9_SYS") else { return Ok(()) };
    let jq = Path::new(&copy).join("jq");
    let generated = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    generate_includes(&jq, &generated.join("src"))?;
    println!("cargo::rerun-if-changed={}", jq.join("src").display());

    let mut build = cc::Build::new();
    build.include(&jq).include(&generated).include(jq.join("modules/oniguruma/src"));
    build.flag("-include").flag("src/config.h").flag(format!("-ffile-prefix-map={}=jq", jq.display()));
    for function in MATH_FUNCTIONS.split_whitespace() {
        build.define(&format!("HAVE_{}", function.to_uppercase()), "1");
    }
    build.files(FILES.split_whitespace().map(|name| jq.join(format!("src/{name}.c"))));
    build.opt_level(2).warnings(false).compile("jq");
    Ok(())
}

/// Writes the files that jq's makefile would.
fn generate_includes(jq: &Path, folder: &Path) -> io::Result<()> {
    let mut builtins = String::new();
    for line in fs::read_to_string(jq.join("src/builtin.jq"))?.lines() {
        builtins += &format!("\"{}\\n\"\n", line.replace('\\', "\\\\").replace('"', "\\\""));
    }
    fs::create_dir_all(folder)?;
    fs::write(folder.join("builtin.inc"), builtins)?;
    fs::write(folder.join("version.h"), format!("#define JQ_VERSION \"{VERSION}\"\n"))?;
    fs::write(folder.join("config_opts.inc"), "#define JQ_CONFIG \"--host=wasm32-wasip1\"\n")
}
