//! Compiles the patterns by which a task or a user names files.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::common::{Context, Result};

/// Compiles patterns so that a pattern which names a directory also covers all that is below the directory.
pub(super) fn globs_with_contents(patterns: &[String]) -> Result<GlobSet> {
    let mut widened = Vec::new();
    for pattern in patterns {
        widened.push(pattern.clone());
        widened.push(format!("{}/**", pattern.trim_end_matches('/')));
    }
    exact_globs(&widened)
}

/// Compiles patterns that cover only the paths which they match. A `*` does not match a `/`.
pub(super) fn exact_globs(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_matches('/')).literal_separator(true).build();
        set.add(glob.or_invalid(|| format!("`{pattern}` is not a pattern"))?);
    }
    set.build().or_invalid(|| "the frozen patterns are too large")
}
