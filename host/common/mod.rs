//! What every other part needs: errors, cancellation, quantities, settings files and text.

mod cancel;
pub(crate) mod encoded;
mod error;
#[cfg(feature = "cli")]
mod object;
#[cfg(feature = "cli")]
mod parallel;
pub(crate) mod settings;
mod slots;
pub(crate) mod text;
pub(crate) mod units;

pub use cancel::Cancel;
pub(crate) use error::Context;
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "cli")]
pub(crate) use object::Object;
#[cfg(feature = "cli")]
pub(crate) use parallel::in_parallel;
pub(crate) use slots::Slots;

/// Tells the user that slow work has begun. The work counts as finished when the returned guard is dropped.
pub(crate) type Announce = std::sync::Arc<dyn Fn(&str) -> Box<dyn Send> + Send + Sync>;

/// A seed that depends on all of `parts` and on nothing else.
pub(crate) fn derive_seed(parts: &[&[u8]]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    let mut seed = [0; 8];
    hasher.finalize_xof().fill(&mut seed);
    u64::from_le_bytes(seed)
}
