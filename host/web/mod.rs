//! The dashboard and the report. Both are one page that reads JSON by path: from a server, or from within itself.

mod api;
mod comparisons;
mod conventions;
mod graph;
mod lists;
mod overview;
mod page;
mod report;
mod server;

pub(crate) use api::Api;
pub(crate) use page::is_report;
pub(crate) use report::report;
pub(crate) use server::serve;
