//! What the bundled scorers share.

use guest_sdk::{Error, Result};
use serde_json::json;

/// Takes what came of reading a case. If that is a fault, this prints the verdict that blames the case, and exits.
///
/// A scorer must read all of its case before the output. When a solution has failed, the scorer is given an empty output
/// to learn whether the case was the cause.
pub fn or_blame_case<T>(read: Result<T>) -> Result<T> {
    if let Err(Error::Fault(cause)) = &read {
        println!("{}", json!({"bad_case": cause}));
        std::process::exit(0);
    }
    read
}
