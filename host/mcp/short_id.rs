//! The short form in which a client is shown a snapshot's id.

use crate::store::TreeId;

/// Enough digits to be unique, and few enough for a model to copy.
pub(super) const SHOWN_DIGITS: usize = 16;

pub(super) fn short_id(snapshot: TreeId) -> String {
    snapshot.to_string()[..SHOWN_DIGITS].into()
}
