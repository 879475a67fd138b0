//! A fetched wheel, and what its metadata says.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use pep440_rs::Version;
use sha2::{Digest, Sha256, Sha384, Sha512};
use zip::ZipArchive;

use super::name::normalize;
use super::pip_log::{Form, parse_file_name};
use super::requirement::Requirement;
use crate::common::units::Bytes;
use crate::common::{Context, Error, Result, settings};

const MAX_WHEEL: Bytes = Bytes(256 << 20);
const MAX_METADATA: Bytes = Bytes(16 << 20);
const NATIVE_ENDINGS: [&str; 3] = [".so", ".pyd", ".dylib"];

pub(super) type Zip = ZipArchive<Cursor<Vec<u8>>>;

pub(super) struct Wheel {
    pub name: String,
    pub version: Version,
    pub sha256: String,
    pub extras: BTreeSet<String>,
    /// A compiled library that the wheel needs although its file name says that it is pure. See
    /// [`is_needed_native_file`].
    pub native_file: Option<String>,
    /// The folder of the wheel's metadata, such as `attrs-23.1.0.dist-info`.
    pub dist_info: String,
    requires: Vec<String>,
    path: PathBuf,
}

impl Display for Wheel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.name, self.version)
    }
}

impl Wheel {
    /// Opens the wheel of a package, among the files that pip has saved.
    pub fn find(files: &[PathBuf], package: &str) -> Result<Self> {
        for path in files {
            if let Some((name, version, Form::PureWheel)) = parse_file_name(&file_name(path))
                && name == package
            {
                return Self::open(path, name, version).map_err(|error| error.about(file_name(path)));
            }
        }
        Err(Error::failed(format!("pip saved no pure wheel of {package}, though it reported no failure"))
            .with_hint("check the settings that `pip3 config list` shows"))
    }

    fn open(path: &Path, name: String, version: Version) -> Result<Self> {
        let bytes = settings::read_at_most(path, MAX_WHEEL)?;
        let sha256 = format!("{:x}", Sha256::digest(&bytes));
        let mut zip = ZipArchive::new(Cursor::new(bytes)).or_invalid(|| "it is not a zip file")?;
        let paths = member_paths(&mut zip)?;
        let is_own = |folder: &&str| {
            let stem = folder.strip_suffix(".dist-info").filter(|stem| !stem.contains('/'));
            stem.is_some_and(|stem| normalize(stem).starts_with(&name))
        };
        let dist_info = paths.iter().filter_map(|path| path.strip_suffix("/METADATA")).find(is_own);
        let dist_info = dist_info.ok_or_else(|| Error::invalid("it has no .dist-info/METADATA"))?.to_owned();
        let metadata = read_text(&mut zip, &format!("{dist_info}/METADATA"))?.unwrap_or_default();
        let format = read_text(&mut zip, &format!("{dist_info}/WHEEL"))?.unwrap_or_default();
        if let Some(other) = headers(&format, "Wheel-Version").iter().find(|number| !number.starts_with("1.")) {
            return Err(Error::invalid(format!("it has version {other} of the wheel format, and only 1 is known")));
        }
        Ok(Self {
            extras: headers(&metadata, "Provides-Extra").iter().map(|extra| normalize(extra)).collect(),
            requires: headers(&metadata, "Requires-Dist"),
            native_file: paths.iter().find(|path| is_needed_native_file(path, &paths)).cloned(),
            path: path.into(),
            name,
            version,
            sha256,
            dist_info,
        })
    }

    /// What the wheel needs in the sandbox, with one of its extras, or with none if `extra` is empty.
    pub fn requirements(&self, extra: &str) -> Result<Vec<Requirement>> {
        let parsed = self.requires.iter().filter_map(|typed| Requirement::parse(typed, extra).transpose());
        parsed.collect::<Result<_>>().map_err(|error| {
            error.about(format!("a dependency of {self}")).with_hint(format!("try another version of {}", self.name))
        })
    }

    pub fn file_name(&self) -> String {
        file_name(&self.path)
    }

    pub fn zip(&self) -> Result<Zip> {
        ZipArchive::new(Cursor::new(self.bytes()?)).or_invalid(|| "it is not a zip file")
    }

    /// Whether the wheel's file has one of these hashes, each of which is `ALGORITHM:DIGITS`.
    pub fn has_one_of(&self, hashes: &BTreeSet<String>) -> Result<bool> {
        if hashes.contains(&format!("sha256:{}", self.sha256)) {
            return Ok(true);
        }
        let bytes = self.bytes()?;
        let others = [format!("sha384:{:x}", Sha384::digest(&bytes)), format!("sha512:{:x}", Sha512::digest(&bytes))];
        Ok(others.iter().any(|hash| hashes.contains(hash)))
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        settings::read_at_most(&self.path, MAX_WHEEL)
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn member_paths(zip: &mut Zip) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::new();
    for index in 0..zip.len() {
        let member = zip.by_index_raw(index).or_invalid(|| "it is damaged")?;
        paths.insert(String::from_utf8_lossy(member.name_raw()).into());
    }
    Ok(paths)
}

pub(super) fn read_text(zip: &mut Zip, path: &str) -> Result<Option<String>> {
    let Some(index) = zip.index_for_name(path) else { return Ok(None) };
    let member = zip.by_index(index).or_invalid(|| format!("cannot read {path}"))?;
    let mut bytes = Vec::new();
    member.take(MAX_METADATA.0).read_to_end(&mut bytes).or_invalid(|| format!("cannot read {path}"))?;
    Ok(Some(String::from_utf8_lossy(&bytes).into()))
}

/// Whether a file is a compiled library with no Python source to stand in for it. `fast.cpython-312-darwin.so` beside
/// `fast.py` only speeds that module up, and the sandbox's Python ignores it.
fn is_needed_native_file(path: &str, all: &BTreeSet<String>) -> bool {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let stem_end = path[name_start..].find('.').map_or(path.len(), |dot| name_start + dot);
    NATIVE_ENDINGS.iter().any(|ending| path.ends_with(ending)) && !all.contains(&format!("{}.py", &path[..stem_end]))
}

/// The values of a field, in a file that starts with an email's headers. An indented line continues the line before.
fn headers(text: &str, field: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines().take_while(|line| !line.is_empty()) {
        match lines.last_mut() {
            Some(start) if line.starts_with([' ', '\t']) => start.push_str(line),
            _ => lines.push(line.into()),
        }
    }
    let fields = lines.iter().filter_map(|line| line.split_once(':'));
    fields.filter(|(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, value)| value.trim().into()).collect()
}
