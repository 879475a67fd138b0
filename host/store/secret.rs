//! The store's secret, on which hidden generated cases depend.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use uuid::Uuid;

use super::Store;
use crate::common::{Context, Error, Result};

const FILE_NAME: &str = "secret";

impl Store {
    /// The store's secret: a random text, which is created when it is first needed.
    pub(crate) fn secret(&self) -> Result<String> {
        let path = self.0.dir.join(FILE_NAME);
        if !path.exists() {
            create(&self.0.dir, &path).or_failed(|| format!("cannot write {}", path.display()))?;
        }
        let bytes = fs::read(&path).or_failed(|| format!("cannot read {}", path.display()))?;
        let secret = String::from_utf8_lossy(&bytes).trim().to_owned();
        if secret.is_empty() {
            return Err(Error::invalid(format!("{} is empty", path.display()))
                .with_hint("remove it to get a new secret; stored runs keep their own"));
        }
        Ok(secret)
    }
}

/// Writes a new secret. The file appears complete or not at all, and only its owner can read it. If two processes race,
/// the first wins.
fn create(dir: &Path, path: &Path) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(dir)?;
    // Each UUID has 122 random bits from the operating system.
    writeln!(file, "{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
