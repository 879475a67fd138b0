//! Serialises bytes as base64, for `#[serde(with = "encoded")]`. As a list of numbers they would take three times the
//! space.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serializer, de};

pub(crate) fn serialize<S: Serializer>(bytes: &impl AsRef<[u8]>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: From<Vec<u8>>>(deserializer: D) -> Result<T, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(T::from).map_err(de::Error::custom)
}
