//! An object of the caller's, such as a Python one, that plays a part in a run.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cancel, Context, Result};

/// Takes a method's name and its argument, and waits for the result until the switch is on.
type Call = dyn Fn(&str, Value, &Cancel) -> Result<Value> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Object {
    /// It is journalled, so that a resumed run can tell whether it has been given the same object.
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
