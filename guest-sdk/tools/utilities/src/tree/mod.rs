//! `tree`, as version 2.1 prints it.

mod options;
mod walk;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use crate::column::json_string;
use crate::{Outcome, Output};
use errors::Error;
use options::Options;
use walk::{Node, Walker};

pub const USAGE: &str = "[-adfhilnprstuvgCDFJNQ] [-L DEPTH] [-P PATTERN] [-I PATTERN] [-o FILE] [--du] [--si] [--prune]
  [--matchdirs] [--ignore-case] [--gitignore] [--dirsfirst] [--filesfirst] [--sort KEY] [--filelimit COUNT]
  [--noreport] [--charset NAME] [--timefmt FORMAT] [DIRECTORY]...";
const HALF_A_YEAR: Duration = Duration::from_secs(6 * 31 * 24 * 3600);

#[derive(Default)]
struct Totals {
    directories: usize,
    files: usize,
    size: u64,
}

impl Totals {
    fn add(&mut self, node: &Node) {
        *if node.is_directory { &mut self.directories } else { &mut self.files } += 1;
        node.children.iter().for_each(|child| self.add(child));
    }
}

pub fn run(stdout: &mut Output) -> Outcome {
    let options = &Options::parse()?;
    let has_details =
        options.shows_units() || options.time_format.is_some() || "pugDi".chars().any(|flag| options.has(flag));
    if options.has('J') && has_details {
        return Err(Error::message("of the details of files, -J supports only -s"));
    }
    let mut out: Box<dyn Write> = match &options.output {
        Some(name) => Box::new(BufWriter::new(File::create(name).map_err(Error::at(name))?)),
        None => Box::new(stdout),
    };
    let (mut totals, mut objects, mut exit_code) = (Totals::default(), Vec::new(), 0);
    for name in &options.roots {
        let path = Some(name.trim_end_matches('/')).filter(|path| options.has('f') && !path.is_empty()).unwrap_or(name);
        let Ok(mut root) = Node::new(path.to_owned(), path.to_owned()) else {
            writeln!(out, "{name}  [error opening dir]")?;
            exit_code = 2;
            continue;
        };
        root.link_target = None;
        if Walker::new(options).fill(&mut root, 1, false).is_err() {
            root.problem = Some("error opening dir".to_owned());
        }
        if root.problem.is_some() || !root.children.is_empty() {
            totals.add(&root);
            totals.size += root.size;
        }
        if options.has('J') {
            objects.push(json(options, &root, 1));
        } else {
            writeln!(out, "{}", label(options, &root))?;
            print_children(options, &root, "", &mut out)?;
        }
    }
    if options.has('J') {
        writeln!(out, "[\n{}\n{}\n]", objects.join(",\n"), json_report(options, &totals))?;
    } else if !options.no_report {
        writeln!(out, "\n{}", report(options, &totals))?;
    }
    out.flush()?;
    Ok(exit_code)
}

fn print_children(options: &Options, directory: &Node, indent: &str, out: &mut dyn Write) -> io::Result<()> {
    for (index, child) in directory.children.iter().enumerate() {
        let (branch, below) = match (options.is_ascii, index + 1 == directory.children.len()) {
            _ if options.has('i') => ("", ""),
            (true, false) => ("|-- ", "|   "),
            (true, true) => ("`-- ", "    "),
            (false, false) => ("├── ", "│\u{a0}\u{a0} "),
            (false, true) => ("└── ", "    "),
        };
        writeln!(out, "{indent}{branch}{}", label(options, child))?;
        print_children(options, child, &format!("{indent}{below}"), out)?;
    }
    Ok(())
}

fn label(options: &Options, node: &Node) -> String {
    let details = details(options, node);
    let mut label = if details.is_empty() { String::new() } else { format!("[{}]  ", details.join(" ")) };
    let name = if options.has('f') { &node.path } else { &node.name };
    let (colour, mark) = match node {
        Node { is_directory: true, .. } => ("01;34", if options.has('d') { "" } else { "/" }),
        Node { is_executable: true, .. } => ("01;32", "*"),
        _ => ("00", ""),
    };
    label += &match &node.link_target {
        Some(target) if Path::new(&node.path).exists() => {
            format!("{} -> {}", show_name(options, name, "01;36"), show_name(options, target, colour))
        }
        Some(target) => format!("{} -> {}", show_name(options, name, "40;31;01"), show_name(options, target, "")),
        None => show_name(options, name, colour),
    };
    if options.has('F') {
        label += mark;
    }
    if let Some(problem) = &node.problem {
        label += &format!("  [{problem}]");
    }
    label
}

fn show_name(options: &Options, name: &str, colour: &str) -> String {
    let escape = |character: char| match character.is_control() && !options.has('N') {
        true => format!("\\{:03o}", u32::from(character)),
        false => character.to_string(),
    };
    let quote = if options.has('Q') { "\"" } else { "" };
    let name = format!("{quote}{}{quote}", name.chars().map(escape).collect::<String>());
    if options.has_colours() && !colour.is_empty() { format!("\x1b[{colour}m{name}\x1b[0m") } else { name }
}

fn details(options: &Options, node: &Node) -> Vec<String> {
    let mut details = Vec::new();
    if options.has('p') {
        details.push(String::from(match node {
            Node { link_target: Some(_), .. } => "lrwxrwxrwx",
            Node { is_directory: true, .. } => "drwxr-xr-x",
            Node { is_executable: true, .. } => "-rwxr-xr-x",
            _ => "-rw-r--r--",
        }));
    }
    details.extend("ug".chars().filter(|&flag| options.has(flag)).map(|_| "root    ".to_owned()));
    if options.shows_size() {
        details.push(size(options, node.size));
    }
    if options.has('D') || options.time_format.is_some() {
        let is_recent = node.modified.elapsed().is_ok_and(|age| age < HALF_A_YEAR);
        let format = options.time_format.as_deref().unwrap_or(if is_recent { "%b %e %R" } else { "%b %e  %Y" });
        details.push(jiff::Timestamp::try_from(node.modified).unwrap_or_default().strftime(format).to_string());
    }
    details
}

fn size(options: &Options, mut size: u64) -> String {
    let (base, units) = if options.powers_of_1000 { (1000, b"kMGTPE") } else { (1024, b"KMGTPE") };
    if !options.shows_units() {
        return format!("{size:11}");
    }
    if size < base {
        return format!("{size:4}");
    }
    let mut power = 0;
    while size >= base * base {
        size /= base;
        power += 1;
    }
    let decimals = usize::from(size / base < 10);
    format!("{:3.decimals$}{}", size as f64 / base as f64, char::from(units[power]))
}

fn report(options: &Options, totals: &Totals) -> String {
    let mut report = String::new();
    if options.sum_sizes {
        report =
            format!(" {}{} used in ", size(options, totals.size), if options.shows_units() { "" } else { " bytes" });
    }
    report += &format!("{} director{}", totals.directories, if totals.directories == 1 { "y" } else { "ies" });
    if !options.has('d') {
        report += &format!(", {} file{}", totals.files, if totals.files == 1 { "" } else { "s" });
    }
    report
}

fn json(options: &Options, node: &Node, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let kind = if node.link_target.is_some() {
        "link"
    } else if node.is_directory {
        "directory"
    } else {
        "file"
    };
    let name = json_string(if options.has('f') { &node.path } else { &node.name });
    let mut text = format!("{indent}{{\"type\":\"{kind}\",\"name\":{name}");
    if let Some(target) = &node.link_target {
        text += &format!(",\"target\":{}", json_string(target));
    }
    if options.shows_size() {
        text += &format!(",\"size\":{}", node.size);
    }
    if let Some(problem) = &node.problem {
        text += &format!(",\"contents\":[{{\"error\": \"{problem}\"}}\n{indent}]");
    } else if !node.children.is_empty() {
        let children: Vec<_> = node.children.iter().map(|child| json(options, child, depth + 1)).collect();
        text += &format!(",\"contents\":[\n{}\n{indent}]", children.join(",\n"));
    }
    text + "}"
}

fn json_report(options: &Options, totals: &Totals) -> String {
    if options.no_report {
        return String::new();
    }
    let size = if options.sum_sizes { format!(",\"size\":{}", totals.size) } else { String::new() };
    let files = if options.has('d') { String::new() } else { format!(",\"files\":{}", totals.files) };
    format!(",\n  {{\"type\":\"report\"{size},\"directories\":{}{files}}}", totals.directories)
}
