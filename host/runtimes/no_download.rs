//! Stands for `download.rs` in the library alone, which has no HTTP client.

use crate::common::{Cancel, Error, Result};

pub(super) fn npm_package(_name: &str, _version: &str, _: &Cancel) -> Result<Vec<u8>> {
    Err(Error::failed("this build cannot download it by itself"))
}

pub(super) fn crate_archive(_name: &str, _version: &str, _sha256: &str, _: &Cancel) -> Result<Vec<u8>> {
    Err(Error::failed("this build cannot download it by itself"))
}
