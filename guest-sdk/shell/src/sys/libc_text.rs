//! libc's regular expressions and dates, which are what bash uses too.

use std::ffi::{CString, c_char, c_int, c_long};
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

/// Where each group of a POSIX extended expression matched, the whole match first. It is empty if nothing matches.
pub fn find_regex(pattern: &[u8], text: &[u8], ignores_case: bool) -> Result<Vec<Range<usize>>, InvalidRegex> {
    const EXTENDED: c_int = 1;
    const IGNORE_CASE: c_int = 2;
    const CHARACTER_TYPES: c_int = 0;
    // In the C locale, each byte is a character, so text that is not UTF-8 can be searched too.
    let locale = if str::from_utf8(pattern).and(str::from_utf8(text)).is_ok() { c"C.UTF-8" } else { c"C" };
    let (Ok(pattern), Ok(text)) = (CString::new(pattern), CString::new(text)) else { return Err(InvalidRegex) };
    let mut regex = Regex::default();
    // SAFETY: the texts end with a NUL, and there is room for each group.
    unsafe {
        libc::setlocale(CHARACTER_TYPES, locale.as_ptr());
        if regcomp(&mut regex, pattern.as_ptr(), if ignores_case { EXTENDED | IGNORE_CASE } else { EXTENDED }) != 0 {
            return Err(InvalidRegex);
        }
        let mut groups = vec![[0; 2]; regex.groups + 1];
        if regexec(&regex, text.as_ptr(), groups.len(), groups.as_mut_ptr(), 0) != 0 {
            groups.clear();
        }
        regfree(&mut regex);
        // A group that took no part has the bounds -1.
        Ok(groups.into_iter().map(|[start, end]| start.max(0) as usize..end.max(0) as usize).collect())
    }
}

/// Formats a time in UTC, as `strftime` does.
pub fn format_time(format: &[u8], seconds: i64) -> Vec<u8> {
    let format = CString::new(format).unwrap_or_default();
    let mut text = vec![0u8; 128 + 32 * format.count_bytes()];
    // SAFETY: all zeros are a valid `tm`, the format ends with a NUL, and the length is the buffer's.
    let length = unsafe {
        let mut time: libc::tm = std::mem::zeroed();
        libc::gmtime_r(&seconds, &mut time);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &time)
    };
    text.truncate(length);
    text
}
