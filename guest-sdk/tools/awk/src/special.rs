//! The special variables, such as `FS` and `NR`. They are the first globals. `NF` is a part of the record instead.

macro_rules! special_variables {
    ($($name:ident)*) => {
        #[allow(clippy::upper_case_acronyms)]
        enum Index { $($name),* }
        $(pub const $name: usize = Index::$name as usize;)*
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

special_variables! {
    ARGC ARGIND ARGV CONVFMT ENVIRON ERRNO FIELDWIDTHS FILENAME FNR FPAT FS IGNORECASE NR OFMT OFS ORS PROCINFO
    RLENGTH RS RSTART RT SUBSEP
}
