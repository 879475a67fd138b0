//! The flags of the commands that take a run out of its store, or bring one in.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::Format;
use crate::analysis::Rows;
use crate::common::units::Bytes;

#[derive(Args)]
pub(in crate::cli) struct PackArgs {
    /// A run's id, a unique prefix of it, or `last`
    pub run: String,
    /// The file to write. It will hold the task's hidden cases and all prompts
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub(in crate::cli) struct UnpackArgs {
    /// A file that `pack` wrote
    pub file: PathBuf,
    /// Refuse a run whose uncompressed size is above this, or that has a larger snapshot
    #[arg(long, value_name = "SIZE", default_value = "4GiB")]
    pub max_size: Bytes,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub(in crate::cli) struct TableArgs {
    /// A run's id, a unique prefix of it, or `last`
    pub run: String,
    /// What a row stands for
    #[arg(long, value_name = "ROWS", ignore_case = true)]
    pub of: Rows,
    /// How the rows are written
    #[arg(long, value_name = "FORMAT", default_value = "csv", ignore_case = true)]
    pub format: TableFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(in crate::cli) enum TableFormat {
    /// A line of headings, and a line for each row
    Csv,
    /// A JSON object on each line; those of turns also have the prompt, the reply and the observation
    Jsonl,
}
