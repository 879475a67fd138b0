//! Translates g++'s command line into what clang and the linker need.

use std::path::Path;

/// Flags that mean nothing here. A `*` ends a prefix. Without `-g`, a crash is still reported with function names.
const IGNORED: &str = "-march=* -mtune=* -mcpu=* -m32 -m64 -mavx* -msse* -mssse3 -mbmi* -mpopcnt -mlzcnt -mfma -mabm \
    -mfpmath=* -mno-* -mcmodel=* -pthread -static* -s -pipe -g* -p -pg -flto* -fuse-ld=* -fopenmp* -fPIC -fpic -fPIE \
    -fpie -pie -no-pie -rdynamic -stdlib=* -fstack-* -fcf-protection* -fwhole-program -fdiagnostics-color* -fprofile-* \
    -fconcepts* -fcoroutines -fmax-errors=* -fconstexpr-ops-limit=* -fconstexpr-loop-limit=* -ftree-* -fipa-* \
    -fgraphite* -floop-* -fsched* -fno-sanitize* -lm -lc -lpthread -lrt -ldl -latomic -lgomp -ltbb \
    -Wl,-z,* -Wl,--stack* -Wl,-stack_size* -Wl,-B* -Wl,--as-needed -Wl,--no-as-needed -Wl,-s -Wl,-O*";
const IGNORED_WITH_VALUE: [&str; 3] = ["--param", "-z", "-arch"];
const TAKE_A_VALUE: [&str; 14] =
    ["-MF", "-MT", "-MQ", "-o", "-x", "-I", "-D", "-U", "-L", "-l", "-include", "-isystem", "-iquote", "-imacros"];
/// Flags with which clang is simply run, to print or write what the flag asks for.
const REPORTS: &str = "-E -S -M -MM -fsyntax-only --version --help -dump* -print-* -###";

#[derive(Debug, Default, PartialEq)]
pub enum Goal {
    #[default]
    Program,
    Objects,
    Report,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cpp,
}

#[derive(Debug, PartialEq)]
pub struct Input {
    pub path: String,
    /// The source's language, or `None` for an object or an archive.
    pub language: Option<Language>,
}

#[derive(Debug, Default)]
pub struct Job {
    pub goal: Goal,
    pub inputs: Vec<Input>,
    pub output: Option<String>,
    pub links_cpp: bool,
    pub c_standard: Option<String>,
    /// The year of the C++ standard, such as `17`.
    pub cpp_standard: Option<String>,
    pub include_dirs: Vec<String>,
    pub compiler_flags: Vec<String>,
    pub linker_flags: Vec<String>,
    pub dependencies: Dependencies,
    pub warnings: Vec<String>,
}

/// The options for writing a make rule that lists the headers which a source includes.
#[derive(Debug, Default)]
pub struct Dependencies {
    /// Whether the rule is written along with the compilation, as `-MMD` asks.
    pub are_written: bool,
    pub file: Option<String>,
    /// The flags that shape the rule: `-MP`, and each `-MT` or `-MQ` with its value.
    pub flags: Vec<String>,
}

pub fn is_among(flag: &str, list: &str) -> bool {
    list.split(' ').any(|item| item.strip_suffix('*').map_or(item == flag, |prefix| flag.starts_with(prefix)))
}

impl Input {
    pub fn stem(&self) -> &str {
        Path::new(&self.path).file_stem().and_then(|stem| stem.to_str()).unwrap_or("input")
    }
}

impl Job {
    pub fn parse(is_cpp_driver: bool, args: &[String]) -> Result<Self, String> {
        let mut job = Self { links_cpp: is_cpp_driver, ..Self::default() };
        let mut stated_language = None;
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let mut next_value = || args.next().ok_or_else(|| format!("missing argument to '{arg}'"));
            if is_among(arg, IGNORED) {
            } else if is_among(arg, "-lstdc++* -lc++*") {
                job.links_cpp = true;
            } else if IGNORED_WITH_VALUE.contains(&arg.as_str()) {
                next_value()?;
            } else if let Some(flag) = TAKE_A_VALUE.into_iter().find(|flag| arg.starts_with(flag)) {
                let value = if arg == flag { next_value()? } else { &arg[flag.len()..] };
                match flag {
                    "-x" => stated_language = language_named(value)?,
                    _ => job.add_valued(flag, value),
                }
            } else if arg.starts_with('-') && arg != "-" {
                job.add_flag(arg)?;
            } else {
                let language = stated_language.or_else(|| language_of(arg, is_cpp_driver));
                job.links_cpp |= language == Some(Language::Cpp);
                job.inputs.push(Input { path: arg.clone(), language });
            }
        }
        job.check()
    }

    /// Returns whether a flag includes a header that no source names.
    pub fn forces_includes(&self) -> bool {
        self.compiler_flags.iter().any(|flag| flag == "-include" || flag == "-imacros")
    }

    fn add_valued(&mut self, flag: &str, value: &str) {
        match (flag, value) {
            ("-o", _) => self.output = Some(value.into()),
            ("-MF", _) => self.dependencies.file = Some(value.into()),
            ("-MT" | "-MQ", _) => self.dependencies.flags.extend([flag.into(), value.into()]),
            ("-L" | "-l", _) => self.linker_flags.push(format!("{flag}{value}")),
            ("-D", "_GLIBCXX_DEBUG" | "_GLIBCXX_ASSERTIONS") => {
                self.compiler_flags.push("-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_DEBUG".into());
            }
            ("-D" | "-U", _) => self.compiler_flags.push(format!("{flag}{value}")),
            _ => {
                self.include_dirs.extend(matches!(flag, "-I" | "-isystem" | "-iquote").then(|| value.into()));
                self.compiler_flags.extend([flag.into(), value.into()]);
            }
        }
    }

    fn add_flag(&mut self, flag: &str) -> Result<(), String> {
        if let Some(standard) = flag.trim_start_matches('-').strip_prefix("std=") {
            match standard.split_once("++") {
                Some((_, year)) => self.cpp_standard = Some(final_name(year).into()),
                None => self.c_standard = Some(standard.into()),
            }
        } else if let Some(file) = flag.strip_prefix("-Wp,-MMD,").or_else(|| flag.strip_prefix("-Wp,-MD,")) {
            self.dependencies.are_written = true;
            self.dependencies.file = Some(file.into());
        } else if let Some(flags) = flag.strip_prefix("-Wl,") {
            self.linker_flags.extend(flags.split(',').map(String::from));
        } else if let Some(checks) = flag.strip_prefix("-fsanitize=") {
            if checks.contains("undefined") {
                self.compiler_flags.extend(["-fsanitize=undefined".into(), "-fsanitize-trap=undefined".into()]);
            }
            if checks != "undefined" {
                self.warnings.push("only -fsanitize=undefined works here; -D_GLIBCXX_DEBUG checks indices".into());
            }
        } else {
            match flag {
                "-shared" => return Err("there are no shared libraries here; name all sources in one command".into()),
                "-c" if self.goal == Goal::Program => self.goal = Goal::Objects,
                "-c" => {}
                "-MD" | "-MMD" => self.dependencies.are_written = true,
                "-MP" => self.dependencies.flags.push(flag.into()),
                "-Ofast" => self.compiler_flags.extend(["-O3".into(), "-ffast-math".into()]),
                _ => self.compiler_flags.push(flag.into()),
            }
            if is_among(flag, REPORTS) {
                self.goal = Goal::Report;
            }
        }
        Ok(())
    }

    fn check(mut self) -> Result<Self, String> {
        if self.inputs.is_empty() && self.compiler_flags == ["-v"] {
            self.goal = Goal::Report;
        }
        let overwritten =
            self.inputs.iter().find(|input| Some(&input.path) == self.output.as_ref() && input.path != "-");
        match (&self.goal, self.inputs.len(), overwritten) {
            (_, _, Some(input)) => Err(format!("{} is both an input and the output", input.path)),
            (Goal::Program | Goal::Objects, 0, _) => Err("no input files".into()),
            (Goal::Objects, 2.., _) if self.output.is_some() => Err("with -c, -o takes only one input".into()),
            _ => Ok(self),
        }
    }
}

fn final_name(year: &str) -> &str {
    // The library needs at least C++11.
    let drafts = [
        ("98", "11"),
        ("03", "11"),
        ("0x", "11"),
        ("1y", "14"),
        ("1z", "17"),
        ("2a", "20"),
        ("2b", "23"),
        ("2c", "26"),
    ];
    drafts.into_iter().find(|(draft, _)| *draft == year).map_or(year, |(_, name)| name)
}

fn language_named(name: &str) -> Result<Option<Language>, String> {
    match name {
        "c" => Ok(Some(Language::C)),
        "c++" => Ok(Some(Language::Cpp)),
        "none" => Ok(None),
        _ => Err(format!("-x takes c or c++ here, not {name}")),
    }
}

fn language_of(path: &str, is_cpp_driver: bool) -> Option<Language> {
    match path.rsplit('.').next() {
        Some("c" | "h" | "-") if !is_cpp_driver => Some(Language::C),
        Some("c" | "h" | "-" | "cc" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "hpp") => Some(Language::Cpp),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Job, String> {
        Job::parse(false, &line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn habitual_flags_are_kept_translated_or_dropped() {
        let job =
            parse("-O2 -std=c++2a -march=native -pthread -static a.cpp -I lib b.c c.o -lm -lmine -osolve").unwrap();
        assert_eq!(job.compiler_flags, ["-O2", "-I", "lib"]);
        assert_eq!(job.linker_flags, ["-lmine"]);
        assert_eq!((job.cpp_standard.as_deref(), job.output.as_deref()), (Some("20"), Some("solve")));
        let languages: Vec<_> = job.inputs.iter().map(|input| input.language).collect();
        assert_eq!(languages, [Some(Language::Cpp), Some(Language::C), None]);
        assert!(job.links_cpp);
    }

    #[test]
    fn a_command_that_would_lose_work_or_do_nothing_is_refused() {
        for line in ["a.c -o a.c", "-O2", "a.c -o", "-c a.c b.c -o a.o"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
