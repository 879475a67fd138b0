//! `forkflush._native`. The Python sources in `python/forkflush` check arguments and hold the documentation.

mod blocking;
mod command;
mod errors;
mod host;
mod live;
mod search;

use pyo3::prelude::*;

/// What `build.rs` has fetched.
static ARCHIVES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/archives.rs"));

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    forkflush::__binding::carry_archives(ARCHIVES);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<blocking::Stop>()?;
    module.add_class::<host::Host>()?;
    module.add_class::<live::Live>()?;
    module.add_function(wrap_pyfunction!(command::command, module)?)?;
    module.add_function(wrap_pyfunction!(command::set_launchers, module)?)?;
    module.add_function(wrap_pyfunction!(command::use_pip_of, module)?)?;
    module.add_function(wrap_pyfunction!(live::parse_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(live::parse_seconds, module)?)?;
    module.add_function(wrap_pyfunction!(live::run_all, module)?)?;
    module.add_class::<search::LoadedTask>()?;
    module.add_class::<search::RunDriver>()?;
    module.add_function(wrap_pyfunction!(search::count_message, module)?)?;
    module.add_function(wrap_pyfunction!(search::query, module)?)?;
    module.add_function(wrap_pyfunction!(search::read_file, module)?)?;
    Ok(())
}
