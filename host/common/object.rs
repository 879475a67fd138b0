//! An object that the library's caller supplies, such as a strategy written in Python. Its methods take and return
//! JSON.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cancel, Context, Result};

/// Calls a method by name with one argument, and waits for the result unless the token is cancelled.
type Call = dyn Fn(&str, Value, &Cancel) -> Result<Value> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Object {
    /// Identifies the object. The name is journalled, so that a resumed run can tell whether it has the same object.
    pub name: String,
    call: Arc<Call>,
}

impl Object {
    pub fn new(name: String, call: impl Fn(&str, Value, &Cancel) -> Result<Value> + Send + Sync + 'static) -> Self {
        Self { name, call: Arc::new(call) }
    }

    pub fn call<T: DeserializeOwned>(&self, method: &str, argument: Value, cancel: &Cancel) -> Result<T> {
        let result = (self.call)(method, argument, cancel)?;
        serde_json::from_value(result).or_invalid(|| format!("the result of {}.{method} cannot be used", self.name))
    }
}
