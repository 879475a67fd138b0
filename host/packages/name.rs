//! The names of Python packages and of their extras.

/// Normalises a name as PEP 503 does: `Zope.Interface` and `zope_interface` become `zope-interface`.
pub(super) fn normalize(name: &str) -> String {
    Vec::from_iter(name.split(['-', '_', '.']).filter(|word| !word.is_empty())).join("-").to_ascii_lowercase()
}
