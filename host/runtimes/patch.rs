//! Patches, which replace a few bytes of a package's module.

use serde::Deserialize;

use crate::common::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Patch {
    offset: usize,
    /// The bytes that must be at `offset`, so that another version of the package is not damaged unnoticed.
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Patch {
    pub fn apply(&self, module: &mut [u8]) -> Result<()> {
        let Self { offset, old, new } = self;
        if old.len() != new.len() {
            let error = Error::invalid(format!("the patch at {offset} would change the module's length"));
            return Err(error.with_hint("give `old` and `new` the same number of bytes"));
        }
        match module.get_mut(*offset..) {
            Some(rest) if rest.starts_with(old) => {
                rest[..new.len()].copy_from_slice(new);
                Ok(())
            }
            _ => Err(Error::invalid(format!("the module does not have the patch's `old` bytes at {offset}"))
                .with_hint("make the patch again for this version of the package, or remove it")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_applies_only_where_it_finds_its_old_bytes() {
        let patch = |offset, new: &[u8]| Patch { offset, old: vec![2, 3], new: new.into() };
        let mut module = [1, 2, 3];
        for wrong in [patch(0, &[8, 9]), patch(2, &[8, 9]), patch(7, &[8, 9]), patch(1, &[8])] {
            assert!(wrong.apply(&mut module).is_err());
        }
        patch(1, &[8, 9]).apply(&mut module).unwrap();
        assert_eq!(module, [1, 8, 9]);
    }
}
