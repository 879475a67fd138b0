//! What only the engine knows of a value. Some of these functions come from `edits/rquickjs-sys.toml`.

#![allow(unsafe_code)]

use std::ffi::CString;

use rquickjs::qjs::{self, JSContext, JSValue};
use rquickjs::{Ctx, Error, Exception, Function, Object, Result, TypedArray, Value};

use crate::bytes;

unsafe extern "C" {
    fn JS_GetKeysBesideElements(ctx: *mut JSContext, object: JSValue) -> JSValue;
    fn JS_IsModuleNamespace(value: JSValue) -> bool;
    fn JS_PreviewIterator(ctx: *mut JSContext, iterator: JSValue) -> JSValue;
    fn JS_SetReactionWrapper(ctx: *mut JSContext, wrapper: JSValue);
}

pub fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("classOf", Function::new(ctx.clone(), class_of)?)?;
    native.set("keysBesideElements", Function::new(ctx.clone(), keys_beside_elements)?)?;
    native.set("previewIterator", Function::new(ctx.clone(), preview_iterator)?)?;
    native.set("promiseState", Function::new(ctx.clone(), promise_state)?)?;
    native.set("promiseResult", Function::new(ctx.clone(), promise_result)?)?;
    native.set("proxyParts", Function::new(ctx.clone(), proxy_parts)?)?;
    native.set("privateSymbol", Function::new(ctx.clone(), private_symbol)?)?;
    native.set("setReactionWrapper", Function::new(ctx.clone(), set_reaction_wrapper)?)?;
    native.set("serialize", Function::new(ctx.clone(), serialize)?)?;
    native.set("deserialize", Function::new(ctx.clone(), deserialize)?)
}

/// Takes over the value that a function of QuickJS returns, or its exception.
fn result_of<'js>(ctx: &Ctx<'js>, call: impl FnOnce(*mut JSContext) -> JSValue) -> Result<Value<'js>> {
    let value = call(ctx.as_raw().as_ptr());
    // SAFETY: the value is of this context, and has no other owner.
    unsafe { if qjs::JS_IsException(value) { Err(Error::Exception) } else { Ok(Value::from_raw(ctx.clone(), value)) } }
}

/// The engine's name for the kind of an object, such as `Map`, which no prototype can feign. A primitive has none.
fn class_of<'js>(ctx: Ctx<'js>, value: Value<'js>) -> Result<Value<'js>> {
    if !value.is_object() {
        return Ok(Value::new_undefined(ctx));
    }
    // SAFETY: the value is a live object, and the atom is freed once.
    result_of(&ctx, |ctx| unsafe {
        if JS_IsModuleNamespace(value.as_raw()) {
            return qjs::JS_NewStringLen(ctx, c"Module".as_ptr(), 6);
        }
        if qjs::JS_IsProxy(value.as_raw()) {
            return qjs::JS_NewStringLen(ctx, c"Proxy".as_ptr(), 5);
        }
        let atom = qjs::JS_GetClassName(qjs::JS_GetRuntime(ctx), qjs::JS_GetClassID(value.as_raw()));
        let name = qjs::JS_AtomToString(ctx, atom);
        qjs::JS_FreeAtom(ctx, atom);
        name
    })
}

fn keys_beside_elements<'js>(ctx: Ctx<'js>, object: Object<'js>) -> Result<Value<'js>> {
    // SAFETY: it is a live object.
    result_of(&ctx, |ctx| unsafe { JS_GetKeysBesideElements(ctx, object.as_raw()) })
}

fn preview_iterator<'js>(ctx: Ctx<'js>, iterator: Value<'js>) -> Result<Value<'js>> {
    let class: String = class_of(ctx.clone(), iterator.clone())?.get()?;
    if class != "Map Iterator" && class != "Set Iterator" {
        return Err(Exception::throw_type(&ctx, "not an iterator of a Map or a Set"));
    }
    // SAFETY: its class has just been checked.
    result_of(&ctx, |ctx| unsafe { JS_PreviewIterator(ctx, iterator.as_raw()) })
}

/// 0 for pending, 1 for fulfilled, 2 for rejected.
fn promise_state<'js>(ctx: Ctx<'js>, promise: Value<'js>) -> i32 {
    // SAFETY: the function takes any value.
    unsafe { qjs::JS_PromiseState(ctx.as_raw().as_ptr(), promise.as_raw()) }
}

fn promise_result<'js>(ctx: Ctx<'js>, promise: Value<'js>) -> Result<Value<'js>> {
    // SAFETY: the function takes any value.
    result_of(&ctx, |ctx| unsafe { qjs::JS_PromiseResult(ctx, promise.as_raw()) })
}

/// The target and the handler. It throws if the proxy has been revoked.
fn proxy_parts<'js>(ctx: Ctx<'js>, proxy: Value<'js>) -> Result<Vec<Value<'js>>> {
    // SAFETY: both functions take any value.
    let target = result_of(&ctx, |ctx| unsafe { qjs::JS_GetProxyTarget(ctx, proxy.as_raw()) })?;
    let handler = result_of(&ctx, |ctx| unsafe { qjs::JS_GetProxyHandler(ctx, proxy.as_raw()) })?;
    Ok(vec![target, handler])
}

/// A key that no listing of properties shows.
fn private_symbol(ctx: Ctx<'_>, description: String) -> Result<Value<'_>> {
    let description = CString::new(description)?;
    // SAFETY: the text outlives the call.
    result_of(&ctx, |ctx| unsafe { qjs::JS_NewPrivateSymbol(ctx, description.as_ptr()) })
}

/// From now on, each handler that is given to a promise is replaced by what `wrapper` returns for it.
fn set_reaction_wrapper<'js>(ctx: Ctx<'js>, wrapper: Function<'js>) {
    // SAFETY: the engine takes a reference of its own.
    unsafe { JS_SetReactionWrapper(ctx.as_raw().as_ptr(), wrapper.as_raw()) }
}

fn serialize<'js>(ctx: Ctx<'js>, value: Value<'js>) -> Result<TypedArray<'js, u8>> {
    let (context, mut length) = (ctx.as_raw().as_ptr(), 0);
    // SAFETY: unless it is null, the buffer has `length` bytes, and is ours to free.
    unsafe {
        let buffer = qjs::JS_WriteObject(context, &mut length, value.as_raw(), qjs::JS_WRITE_OBJ_REFERENCE as i32);
        if buffer.is_null() {
            return Err(Error::Exception);
        }
        let copy = TypedArray::new_copy(ctx.clone(), std::slice::from_raw_parts(buffer, length as usize));
        qjs::js_free(context, buffer.cast());
        copy
    }
}

fn deserialize<'js>(ctx: Ctx<'js>, data: TypedArray<'js, u8>) -> Result<Value<'js>> {
    let data = bytes::view(&data);
    let flags = qjs::JS_READ_OBJ_REFERENCE as i32;
    // SAFETY: the slice outlives the call, and these flags admit no bytecode.
    result_of(&ctx, |ctx| unsafe { qjs::JS_ReadObject(ctx, data.as_ptr(), data.len() as _, flags) })
}
