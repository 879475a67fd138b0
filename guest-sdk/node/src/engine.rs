//! Running scripts, modules and jobs. What an import means is decided by the functions in `native.hooks`.

use rquickjs::context::EvalOptions;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, Exception, Function, Module, Object, Promise, Result, Runtime, Value, qjs};

use crate::bytes::utf8_of;

pub fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    let hooks = Object::new(ctx.clone())?;
    native.set("hooks", hooks.clone())?;
    ctx.store_userdata(hooks).map_err(|_| Exception::throw_internal(ctx, "cannot store the hooks"))?;
    native.set("runScript", Function::new(ctx.clone(), run_script)?)?;
    native.set("runModule", Function::new(ctx.clone(), run_module)?)?;
    native.set("checkModule", Function::new(ctx.clone(), check_module)?)?;
    native.set("runMicrotasks", Function::new(ctx.clone(), run_microtasks)?)
}

pub fn install_hooks(runtime: &Runtime) {
    runtime.set_loader(Imports, Imports);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, is_handled| {
        let tracked = hook(&ctx, "trackRejection").and_then(|track| track.call::<_, ()>((promise, reason, is_handled)));
        // Only a full stack makes the hook fail. The caller's promise is then rejected too, with more room.
        if tracked.is_err() {
            ctx.catch();
        }
    })));
}

fn hook<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    let hooks = ctx.userdata::<Object>().ok_or_else(|| Exception::throw_internal(ctx, "there are no hooks"))?;
    hooks.get(name)
}

struct Imports;

impl Resolver for Imports {
    fn resolve<'js>(&mut self, ctx: &Ctx<'js>, base: &str, name: &str, _: Option<ImportAttributes>) -> Result<String> {
        hook(ctx, "resolveImport")?.call((name, base))
    }
}

impl Loader for Imports {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, name: &str, _: Option<ImportAttributes>) -> Result<Module<'js>> {
        declare(ctx, name, hook(ctx, "sourceOfModule")?.call((name,))?)
    }
}

fn declare<'js>(ctx: &Ctx<'js>, name: &str, source: rquickjs::String<'js>) -> Result<Module<'js>> {
    let module = Module::declare(ctx.clone(), name, utf8_of(source)?)?;
    hook(ctx, "fillImportMeta")?.call::<_, ()>((module.meta()?, name))?;
    Ok(module)
}

fn run_script<'js>(ctx: Ctx<'js>, source: rquickjs::String<'js>, filename: String) -> Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(filename);
    ctx.eval_with_options(utf8_of(source)?, options)
}

fn run_module<'js>(ctx: Ctx<'js>, source: rquickjs::String<'js>, name: String) -> Result<Promise<'js>> {
    let (_, evaluation) = declare(&ctx, &name, source)?.eval()?;
    Ok(evaluation)
}

fn check_module<'js>(ctx: Ctx<'js>, source: rquickjs::String<'js>, name: String) -> Result<()> {
    declare(&ctx, &name, source).map(drop)
}

/// Unlike `Ctx::drain_jobs`, this throws what a job has thrown.
#[allow(unsafe_code)]
fn run_microtasks(ctx: Ctx<'_>) -> Result<()> {
    let mut context = ctx.as_raw().as_ptr();
    // SAFETY: the context is alive, and it is the only one in which a job can fail.
    let runtime = unsafe { qjs::JS_GetRuntime(context) };
    loop {
        // SAFETY: as above.
        match unsafe { qjs::JS_ExecutePendingJob(runtime, &mut context) } {
            0 => return Ok(()),
            1 => {}
            _ => return Err(Error::Exception),
        }
    }
}
