//! What the server and the page's scripts agree on in all JSON: the length of a page, and the form of an amount.

use serde_json::{Value, json};

use crate::journal::Amount;
use crate::model::Money;

/// How many rows one page of a paged list has.
pub(super) const PAGE_LENGTH: usize = 100;

/// Returns an amount as an array, in the order of the page's `MEASURES`.
pub(super) fn spent(at: Amount) -> Value {
    json!([at.turns, at.tokens, Money(at.nanodollars).dollars(), at.milliseconds as f64 / 1000.0])
}
