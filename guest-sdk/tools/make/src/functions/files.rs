//! Functions on file names and files.

use std::fs::{self, File};
use std::io::{self, Write};

use crate::error::{Fault, Result};
use crate::text::{self, join, split_directory};
use crate::{Make, glob};

pub fn dir(arguments: &[&str]) -> String {
    join(arguments[0].split_ascii_whitespace().map(|name| match split_directory(name).0 {
        "" => "./",
        directory => directory,
    }))
}

pub fn notdir(arguments: &[&str]) -> String {
    join(arguments[0].split_ascii_whitespace().map(|name| split_directory(name).1))
}

pub fn suffix(arguments: &[&str]) -> String {
    join(arguments[0].split_ascii_whitespace().map(|name| split_suffix(name).1).filter(|suffix| !suffix.is_empty()))
}

pub fn basename(arguments: &[&str]) -> String {
    join(arguments[0].split_ascii_whitespace().map(|name| split_suffix(name).0))
}

fn split_suffix(name: &str) -> (&str, &str) {
    match name.rfind('.') {
        Some(dot) if !name[dot..].contains('/') => name.split_at(dot),
        _ => (name, ""),
    }
}

pub fn wildcard(arguments: &[&str]) -> String {
    join(text::split_escaped(arguments[0]).iter().flat_map(|pattern| glob::find(pattern)))
}

pub fn realpath(arguments: &[&str]) -> String {
    let paths = arguments[0].split_ascii_whitespace().filter_map(|name| fs::canonicalize(name).ok());
    join(paths.map(|path| text::decode(path.as_os_str().as_encoded_bytes())))
}

pub fn abspath(make: &mut Make, arguments: &[&str]) -> Result<String> {
    Ok(join(arguments[0].split_ascii_whitespace().map(|name| absolute(&make.directory, name))))
}

fn absolute(directory: &str, name: &str) -> String {
    let base = if name.starts_with('/') { "" } else { directory };
    let mut components = Vec::new();
    for component in base.split('/').chain(name.split('/')) {
        match component {
            "" | "." => {}
            ".." => drop(components.pop()),
            _ => components.push(component),
        }
    }
    format!("/{}", components.join("/"))
}

pub fn file(make: &mut Make, arguments: &[&str]) -> Result<String> {
    let request = arguments[0].trim_ascii();
    let Some(operation) = [">>", ">", "<"].into_iter().find(|operation| request.starts_with(operation)) else {
        return Err(make.error(Fault::Custom(format!("file: invalid file operation: {request}"))));
    };
    let path = request[operation.len()..].trim_ascii();
    if path.is_empty() {
        return Err(make.error(Fault::Syntax("file: missing filename")));
    }
    let result = match operation {
        "<" if arguments.len() > 1 => return Err(make.error(Fault::Syntax("file: too many arguments"))),
        "<" => read(path),
        _ => write(path, arguments.get(1).copied(), operation == ">>").map(|()| String::new()),
    };
    result.map_err(|error| make.error(Fault::Io(format!("open: {path}"), error)))
}

fn read(path: &str) -> io::Result<String> {
    match fs::read(path) {
        Ok(bytes) => Ok(text::decode(bytes.strip_suffix(b"\n").unwrap_or(&bytes))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    }
}

fn write(path: &str, content: Option<&str>, append: bool) -> io::Result<()> {
    let mut file = File::options().create(true).write(true).append(append).truncate(!append).open(path)?;
    if let Some(content) = content {
        file.write_all(&text::encode(content))?;
        if !content.ends_with('\n') {
            file.write_all(b"\n")?;
        }
    }
    Ok(())
}
