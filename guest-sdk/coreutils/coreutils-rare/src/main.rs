//! The less common commands for text and numbers.

#[cfg(target_os = "wasi")]
mod basic_regex;
#[cfg(target_os = "wasi")]
mod columns;
#[cfg(target_os = "wasi")]
mod filter;

fn main() {
    #[cfg(target_os = "wasi")]
    support::run(&[
        ("comm", uu_comm::uumain),
        ("csplit", uu_csplit::uumain),
        ("dd", uu_dd::uumain),
        ("expand", uu_expand::uumain),
        ("expr", uu_expr::uumain),
        ("factor", uu_factor::uumain),
        ("fmt", uu_fmt::uumain),
        ("fold", uu_fold::uumain),
        ("join", uu_join::uumain),
        ("nl", uu_nl::uumain),
        ("numfmt", uu_numfmt::uumain),
        ("od", uu_od::uumain),
        ("paste", uu_paste::uumain),
        ("pr", uu_pr::uumain),
        ("shuf", uu_shuf::uumain),
        ("split", uu_split::uumain),
        ("tac", uu_tac::uumain),
        ("tsort", uu_tsort::uumain),
        ("unexpand", uu_unexpand::uumain),
    ]);
}
