//! Work on bytes that would be slow in JavaScript.

use rquickjs::{Ctx, Exception, Function, Object, Result, TypedArray};
use sha2::Digest;

pub type Bytes<'js> = TypedArray<'js, u8>;

pub fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("encodeUtf8", Function::new(ctx.clone(), encode_utf8)?)?;
    native.set("decodeUtf8", Function::new(ctx.clone(), decode_utf8)?)?;
    native.set("digest", Function::new(ctx.clone(), digest)?)?;
    native.set("isUtf8", Function::new(ctx.clone(), |bytes: Bytes| str::from_utf8(view(&bytes)).is_ok())?)?;
    native.set("compareBytes", Function::new(ctx.clone(), |a: Bytes, b: Bytes| view(&a).cmp(view(&b)) as i32)?)
}

/// No JavaScript may run while the slice is in use, since it could detach the array.
#[allow(unsafe_code)]
pub fn view<'a>(array: &'a Bytes<'_>) -> &'a [u8] {
    // SAFETY: no caller runs JavaScript meanwhile.
    unsafe { array.as_bytes() }.unwrap_or_default()
}

/// Half of a surrogate pair becomes U+FFFD, which also takes three bytes.
pub fn utf8_of(text: rquickjs::String<'_>) -> Result<Vec<u8>> {
    let mut bytes = text.to_cstring()?.as_bytes().to_vec();
    let mut checked = 0;
    while let Err(error) = str::from_utf8(&bytes[checked..]) {
        checked += error.valid_up_to();
        bytes[checked..checked + 3].copy_from_slice("\u{fffd}".as_bytes());
    }
    Ok(bytes)
}

fn encode_utf8<'js>(ctx: Ctx<'js>, text: rquickjs::String<'js>) -> Result<Bytes<'js>> {
    TypedArray::new_copy(ctx, utf8_of(text)?)
}

fn decode_utf8<'js>(ctx: Ctx<'js>, bytes: Bytes<'js>) -> Result<rquickjs::String<'js>> {
    // The lossy conversion is much the slower one, even of valid text.
    match str::from_utf8(view(&bytes)) {
        Ok(text) => rquickjs::String::from_str(ctx, text),
        Err(_) => rquickjs::String::from_str(ctx, &String::from_utf8_lossy(view(&bytes))),
    }
}

fn digest<'js>(ctx: Ctx<'js>, algorithm: String, bytes: Bytes<'js>) -> Result<Bytes<'js>> {
    let bytes = view(&bytes);
    let digest = match algorithm.as_str() {
        "md5" => md5::Md5::digest(bytes).to_vec(),
        "sha1" => sha1::Sha1::digest(bytes).to_vec(),
        "sha224" => sha2::Sha224::digest(bytes).to_vec(),
        "sha256" => sha2::Sha256::digest(bytes).to_vec(),
        "sha384" => sha2::Sha384::digest(bytes).to_vec(),
        "sha512" => sha2::Sha512::digest(bytes).to_vec(),
        _ => return Err(Exception::throw_type(&ctx, "unknown digest")),
    };
    TypedArray::new_copy(ctx, digest)
}
