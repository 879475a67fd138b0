//! Guesses the language of a text.

use regex_lite::Regex;

const BYTES_EXAMINED: usize = 8192;
const PYTHON: (&str, &str) = ("Python script text executable", "text/x-script.python");
pub const PERL: &str = "Perl script text executable";
const C: (&str, &str) = ("C source text", "text/x-c");
const CPP: (&str, &str) = ("C++ source text", "text/x-c++");
const HTML: (&str, &str) = ("HTML document text", "text/html");
const JAVASCRIPT_PATTERN: &str =
    r#"^["']use strict["']|^\s*module\.exports\b.*=|^(const|var|let) .*= *require\(|^(import|export)\b.* from ["']"#;

/// The rules for guessing a language. The first rule that fits wins. Each rule has a word that the text must hold
/// (which spares most of the searches), then a pattern, and then the language's name with its MIME type.
const RULES: &[(&str, &str, (&str, &str))] = &[
    ("<svg", r"\A(<\?xml|<svg|<!DOCTYPE svg)", ("SVG Scalable Vector Graphics image", "image/svg+xml")),
    ("<?xml", r#"\A<\?xml version=["']1\.0"#, ("XML 1.0 document text", "text/xml")),
    ("<?php", r"\A<\?php", ("PHP script text", "text/x-php")),
    ("-----", r"\A-----BEGIN CERTIFICATE-----", ("PEM certificate", "text/plain")),
    ("<!", r"(?i)<!doctype html", HTML),
    ("@@", r"^--- .*\n\+\+\+ .*\n@@", ("unified diff output text", "text/x-diff")),
    ("", JAVASCRIPT_PATTERN, ("JavaScript source text", "application/javascript")),
    ("", r"^using\s+(namespace )?std(::)?[a-zA-Z]*\s*;|^namespace\s+[a-zA-Z_]+\s*\{", CPP),
    ("template", r"^\s*template\s*<.*>\s*$", CPP),
    ("", r"^\s*(public|private|protected):|^\s*virtual\s.*[};]\s*$", CPP),
    ("\\documentclass", "", ("LaTeX 2e document text", "text/x-tex")),
    ("\"\"\"", r#"\A""""#, PYTHON),
    ("import", r"^from\s+[\w.]+\s+import|^import [a-zA-Z_]+ as [a-zA-Z]\s*$", PYTHON),
    ("__", r#"def __init__\(self|^if __name__ == ["']__main__"#, PYTHON),
    ("#include", "^#include", C),
    ("diff ", r"\Adiff ", ("diff output text", "text/x-diff")),
    ("", r"^(CFLAGS|LDFLAGS|VPATH|all:|\.PRECIOUS|SUBDIRS)", ("makefile script text", "text/x-makefile")),
    ("class ", r"^class [a-zA-Z_]+(\(.*\))? *:(\s+pass)?$", PYTHON),
    ("try:", r"^\s*(except.*|finally):$", PYTHON),
    ("def ", r"^\s*def +[a-zA-Z_].*\([a-zA-Z*_, ]*\):$", PYTHON),
    ("<", r"(?i)<(html|head|title|script|style|table)[ >]|<a href=", HTML),
    ("import", r"^import.*;$", ("Java source text", "text/x-java")),
    ("", r"^#\s*(pragma|define|ifn?def)|^(struct|union)\s|^\s*extern\s", C),
    ("main(", r"main\((?s:.*)\)\s*\{", C),
    ("<!--", "", ("exported SGML document text", "text/plain")),
];

/// Returns the name and the MIME type of a text's language, if the language is recognised.
pub fn identify(text: &str) -> Option<(String, &'static str)> {
    if let Some(line) = text.strip_prefix("#!").and_then(|rest| rest.lines().next())
        && line.trim().starts_with('/')
    {
        return Some(script(line.trim()));
    }
    let text = &text[..text.floor_char_boundary(BYTES_EXAMINED)];
    let fits = |pattern| Regex::new(&format!("(?m){pattern}")).is_ok_and(|regex| regex.is_match(text));
    let (_, _, (name, mime_type)) = RULES.iter().find(|(word, pattern, _)| text.contains(word) && fits(pattern))?;
    Some(((*name).to_owned(), mime_type))
}

fn script(command: &str) -> (String, &'static str) {
    let by_search = command.strip_prefix("/usr/bin/env ");
    let path = by_search.unwrap_or(command).split_whitespace().next().unwrap_or_default();
    let (name, mime_type) = match path.rsplit('/').next().unwrap_or(path) {
        "sh" if by_search.is_none() => ("POSIX shell script text executable", "text/x-shellscript"),
        "bash" => ("Bourne-Again shell script text executable", "text/x-shellscript"),
        "awk" if by_search.is_none() => ("awk script text executable", "text/x-awk"),
        "perl" => (PERL, "text/x-perl"),
        "ruby" => ("Ruby script text executable", "text/x-ruby"),
        "node" | "nodejs" => ("Node.js script text executable", "application/javascript"),
        program if program.starts_with("python") => PYTHON,
        _ => return (format!("a {} script text executable", by_search.unwrap_or(command)), "text/plain"),
    };
    (name.to_owned(), mime_type)
}
