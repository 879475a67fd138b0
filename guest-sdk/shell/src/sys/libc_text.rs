//! libc's regular expressions and dates, which are what bash uses too.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_long};
use std::mem::ManuallyDrop;
use std::ops::Range;

/// musl's `regex_t`, of which only the first field is public.
#[repr(C)]
#[derive(Default)]
struct Regex {
    groups: usize,
    private: [usize; 15],
}

unsafe extern "C" {
    fn regcomp(regex: &mut Regex, pattern: *const c_char, flags: c_int) -> c_int;
    fn regexec(regex: &Regex, text: *const c_char, count: usize, groups: *mut [c_long; 2], flags: c_int) -> c_int;
    fn regfree(regex: &mut Regex);
}

pub struct InvalidRegex;

/// All that a compiled expression depends on: its text, its flags and the locale.
type Source = (CString, c_int, &'static CStr);

thread_local! {
    /// The last compiled expression. A loop usually tests the same expression, and compiling can take milliseconds.
    static LAST_REGEX: RefCell<Option<(Source, Regex)>> = const { RefCell::new(None) };
}

/// Searches with a POSIX extended expression. Returns the ranges of the match and its groups, or none without a match.
pub fn find_regex(pattern: &[u8], text: &[u8], ignores_case: bool) -> Result<Vec<Range<usize>>, InvalidRegex> {
    const EXTENDED: c_int = 1;
    const IGNORE_CASE: c_int = 2;
    // In the C locale, each byte is a character, so text that is not UTF-8 can be searched too.
    let locale = if str::from_utf8(pattern).and(str::from_utf8(text)).is_ok() { c"C.UTF-8" } else { c"C" };
    let (Ok(pattern), Ok(text)) = (CString::new(pattern), CString::new(text)) else { return Err(InvalidRegex) };
    let source = (pattern, if ignores_case { EXTENDED | IGNORE_CASE } else { EXTENDED }, locale);
    let regex = match LAST_REGEX.take() {
        Some((last, regex)) if last == source => regex,
        _ => Regex::compile(&source)?,
    };
    let groups = regex.find(&text);
    LAST_REGEX.set(Some((source, regex)));
    Ok(groups)
}

impl Regex {
    /// Compiles an expression. This also sets the locale, which then holds for searching.
    fn compile((pattern, flags, locale): &Source) -> Result<Self, InvalidRegex> {
        const CHARACTER_TYPES: c_int = 0;
        let mut regex = ManuallyDrop::new(Self::default());
        // SAFETY: the texts end with a NUL.
        let error = unsafe {
            libc::setlocale(CHARACTER_TYPES, locale.as_ptr());
            regcomp(&mut regex, pattern.as_ptr(), *flags)
        };
        if error == 0 { Ok(ManuallyDrop::into_inner(regex)) } else { Err(InvalidRegex) }
    }

    fn find(&self, text: &CStr) -> Vec<Range<usize>> {
        let mut groups = vec![[0; 2]; self.groups + 1];
        // SAFETY: the text ends with a NUL, and there is room for each group.
        if unsafe { regexec(self, text.as_ptr(), groups.len(), groups.as_mut_ptr(), 0) } != 0 {
            return Vec::new();
        }
        // A group that took no part has the bounds -1.
        groups.into_iter().map(|[start, end]| start.max(0) as usize..end.max(0) as usize).collect()
    }
}

impl Drop for Regex {
    fn drop(&mut self) {
        // SAFETY: only a `Regex` that has been compiled is ever dropped.
        unsafe { regfree(self) };
    }
}

/// Formats a time in UTC, as `strftime` does. Returns `None` if musl lacks one of the conversions.
pub fn format_time(format: &[u8], seconds: i64) -> Option<Vec<u8>> {
    let format = CString::new(format).ok()?;
    let mut text = vec![0u8; 128 + 32 * format.count_bytes()];
    // SAFETY: all zeros are a valid `tm`, the format ends with a NUL, and the length is the buffer's.
    let length = unsafe {
        let mut time: libc::tm = std::mem::zeroed();
        libc::gmtime_r(&seconds, &mut time);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &time)
    };
    text.truncate(length);
    (length > 0).then_some(text)
}
