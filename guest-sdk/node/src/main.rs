//! Starts QuickJS, gives it the native functions, and hands over to `js/runtime/main.js`.

mod bytes;
mod engine;
mod files;
mod inspection;
mod library;
mod system;
mod urls;

use std::process::ExitCode;
use std::{env, io};

use rquickjs::{CatchResultExt, Context, Ctx, Exception, Function, IntoJs, Object, Result, Runtime, Value};

/// Beyond this much of the 4 MiB stack in the module's memory, a call throws a `RangeError`. The machine's own stack
/// grows up to three times as fast, and so still fits into the 16 MiB that any process has.
const STACK_BYTES: usize = 3584 << 10;
/// Loading the library makes no garbage worth looking for.
const FIRST_COLLECTION_BYTES: usize = 8 << 20;

fn main() -> Result<ExitCode> {
    start::enter_working_directory();
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_gc_threshold(FIRST_COLLECTION_BYTES);
    engine::install_hooks(&runtime);
    Context::full(&runtime)?.with(|ctx| {
        let is_set_up = env::args_os().nth(1).is_some_and(|first| first == "--set-up-library");
        let result = if is_set_up { library::compile(&ctx) } else { run(&ctx) };
        if let Err(error) = result.catch(&ctx) {
            eprintln!("node: {error}");
            std::process::exit(1);
        }
        // Freeing the heap would only take time.
        std::process::exit(0)
    })
}

fn run(ctx: &Ctx<'_>) -> Result<()> {
    let native = Object::new(ctx.clone())?;
    bytes::define(&native)?;
    engine::define(&native)?;
    files::define(&native)?;
    inspection::define(&native)?;
    system::define(&native)?;
    urls::define(&native)?;
    native.set("loadLibrary", Function::new(ctx.clone(), library::load)?)?;

    let start = library::load(ctx.clone(), "runtime/start".into())?;
    start.ok_or_else(|| Exception::throw_message(ctx, "its library is missing"))?.call((native,))
}

/// The result of a system call. A failure is thrown as an error whose `wasiErrno` is WASI's number for it.
struct SystemResult<T>(io::Result<T>);

impl<T> SystemResult<T> {
    fn of(result: std::result::Result<T, impl Into<io::Error>>) -> Self {
        Self(result.map_err(Into::into))
    }
}

impl<'js, T: IntoJs<'js>> IntoJs<'js> for SystemResult<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let error = match self.0 {
            Ok(value) => return value.into_js(ctx),
            Err(error) => error,
        };
        let exception = Exception::from_message(ctx.clone(), &error.to_string())?;
        exception.set("wasiErrno", error.raw_os_error().unwrap_or(rustix::io::Errno::INVAL.raw_os_error()))?;
        Err(exception.throw())
    }
}
