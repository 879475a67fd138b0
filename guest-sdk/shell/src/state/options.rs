//! The switches of `set` and `shopt`.

use bstr::ByteSlice;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Options: u64 {
        const ALLEXPORT = 1;
        const BRACEEXPAND = 1 << 1;
        const ERREXIT = 1 << 2;
        const ERRTRACE = 1 << 3;
        const FUNCTRACE = 1 << 4;
        const NOCLOBBER = 1 << 5;
        const NOEXEC = 1 << 6;
        const NOGLOB = 1 << 7;
        const NOUNSET = 1 << 8;
        const PHYSICAL = 1 << 9;
        const PIPEFAIL = 1 << 10;
        const POSIX = 1 << 11;
        const VERBOSE = 1 << 12;
        const XTRACE = 1 << 13;
        const MONITOR = 1 << 14;

        const DOTGLOB = 1 << 15;
        const EXPAND_ALIASES = 1 << 16;
        const EXTGLOB = 1 << 17;
        const FAILGLOB = 1 << 18;
        const GLOBSTAR = 1 << 19;
        const INHERIT_ERREXIT = 1 << 20;
        const LASTPIPE = 1 << 21;
        const NOCASEGLOB = 1 << 22;
        const NOCASEMATCH = 1 << 23;
        const NULLGLOB = 1 << 24;
        const PATSUB_REPLACEMENT = 1 << 25;
        const SOURCEPATH = 1 << 26;
        const XPG_ECHO = 1 << 27;
        const GLOBSKIPDOTS = 1 << 28;

        // The options below change nothing in a script, here or in bash. They are kept so that scripts can query them.
        const HASHALL = 1 << 32;
        const HISTEXPAND = 1 << 33;
        const HISTORY = 1 << 34;
        const EMACS = 1 << 35;
        const VI = 1 << 36;
        const IGNOREEOF = 1 << 37;
        const NOTIFY = 1 << 38;
        const INTERACTIVE_COMMENTS = 1 << 39;
        const AUTOCD = 1 << 40;
        const CDSPELL = 1 << 41;
        const CHECKWINSIZE = 1 << 42;
        const CMDHIST = 1 << 43;
        const HISTAPPEND = 1 << 44;
        const HUPONEXIT = 1 << 45;
        const PROGCOMP = 1 << 46;
        const GLOBASCIIRANGES = 1 << 47;
        const LOGIN_SHELL = 1 << 48;
        const PRIVILEGED = 1 << 49;
    }
}

/// The options of `set`, each with its name, its letter if it has one, and its flag.
pub const SET_OPTIONS: [(&str, Option<u8>, Options); 24] = [
    ("allexport", Some(b'a'), Options::ALLEXPORT),
    ("braceexpand", Some(b'B'), Options::BRACEEXPAND),
    ("emacs", None, Options::EMACS),
    ("errexit", Some(b'e'), Options::ERREXIT),
    ("errtrace", Some(b'E'), Options::ERRTRACE),
    ("functrace", Some(b'T'), Options::FUNCTRACE),
    ("hashall", Some(b'h'), Options::HASHALL),
    ("histexpand", Some(b'H'), Options::HISTEXPAND),
    ("history", None, Options::HISTORY),
    ("ignoreeof", None, Options::IGNOREEOF),
    ("interactive-comments", None, Options::INTERACTIVE_COMMENTS),
    ("monitor", Some(b'm'), Options::MONITOR),
    ("noclobber", Some(b'C'), Options::NOCLOBBER),
    ("noexec", Some(b'n'), Options::NOEXEC),
    ("noglob", Some(b'f'), Options::NOGLOB),
    ("notify", Some(b'b'), Options::NOTIFY),
    ("nounset", Some(b'u'), Options::NOUNSET),
    ("physical", Some(b'P'), Options::PHYSICAL),
    ("pipefail", None, Options::PIPEFAIL),
    ("posix", None, Options::POSIX),
    ("privileged", Some(b'p'), Options::PRIVILEGED),
    ("verbose", Some(b'v'), Options::VERBOSE),
    ("vi", None, Options::VI),
    ("xtrace", Some(b'x'), Options::XTRACE),
];

pub const SHELL_OPTIONS: [(&str, Options); 24] = [
    ("autocd", Options::AUTOCD),
    ("cdspell", Options::CDSPELL),
    ("checkwinsize", Options::CHECKWINSIZE),
    ("cmdhist", Options::CMDHIST),
    ("dotglob", Options::DOTGLOB),
    ("expand_aliases", Options::EXPAND_ALIASES),
    ("extglob", Options::EXTGLOB),
    ("failglob", Options::FAILGLOB),
    ("globasciiranges", Options::GLOBASCIIRANGES),
    ("globskipdots", Options::GLOBSKIPDOTS),
    ("globstar", Options::GLOBSTAR),
    ("histappend", Options::HISTAPPEND),
    ("huponexit", Options::HUPONEXIT),
    ("inherit_errexit", Options::INHERIT_ERREXIT),
    ("interactive_comments", Options::INTERACTIVE_COMMENTS),
    ("lastpipe", Options::LASTPIPE),
    ("login_shell", Options::LOGIN_SHELL),
    ("nocaseglob", Options::NOCASEGLOB),
    ("nocasematch", Options::NOCASEMATCH),
    ("nullglob", Options::NULLGLOB),
    ("patsub_replacement", Options::PATSUB_REPLACEMENT),
    ("progcomp", Options::PROGCOMP),
    ("sourcepath", Options::SOURCEPATH),
    ("xpg_echo", Options::XPG_ECHO),
];

impl Options {
    pub const AT_START: Self = Self::BRACEEXPAND
        .union(Self::HASHALL)
        .union(Self::INTERACTIVE_COMMENTS)
        .union(Self::CHECKWINSIZE)
        .union(Self::CMDHIST)
        .union(Self::GLOBASCIIRANGES)
        .union(Self::GLOBSKIPDOTS)
        .union(Self::PATSUB_REPLACEMENT)
        .union(Self::PROGCOMP)
        .union(Self::SOURCEPATH);

    /// Returns the option of `set -o` with this name.
    pub fn named(name: &[u8]) -> Result<Self, String> {
        let found = SET_OPTIONS.iter().find(|(known, ..)| name == known.as_bytes());
        found
            .map(|(.., option)| *option)
            .ok_or_else(|| format!("{}: invalid or unsupported option name", name.as_bstr()))
    }

    /// Returns the option of `shopt` with this name.
    pub fn shell_option(name: &[u8]) -> Result<Self, String> {
        let found = SHELL_OPTIONS.iter().find(|(known, _)| name == known.as_bytes());
        let unknown = || format!("{}: invalid or unsupported shell option name", name.as_bstr());
        found.map(|(_, option)| *option).ok_or_else(unknown)
    }

    pub fn set_by_name(&mut self, name: &[u8], is_on: bool) -> Result<(), String> {
        Self::named(name).map(|option| self.set(option, is_on))
    }

    pub fn set_shell_option(&mut self, name: &[u8], is_on: bool) -> Result<(), String> {
        Self::shell_option(name).map(|option| self.set(option, is_on))
    }

    pub fn set_by_letter(&mut self, letter: u8, is_on: bool) -> Result<(), String> {
        let found = SET_OPTIONS.iter().find(|(_, known, _)| *known == Some(letter));
        let (.., option) = found.ok_or_else(|| format!("-{}: invalid or unsupported option", char::from(letter)))?;
        self.set(*option, is_on);
        Ok(())
    }

    /// Returns the letters of the options that are on, as `$-` shows them.
    pub fn letters(self) -> Vec<u8> {
        let on = SET_OPTIONS.iter().filter(|(.., option)| self.contains(*option));
        let mut letters: Vec<u8> = on.filter_map(|(_, letter, _)| *letter).collect();
        letters.sort_by_key(|letter| (letter.is_ascii_uppercase(), *letter));
        letters
    }
}
