//! The commonest commands for text.

#[cfg(target_os = "wasi")]
mod follow;

fn main() {
    #[cfg(target_os = "wasi")]
    support::run(&[
        ("basename", uu_basename::uumain),
        ("cat", uu_cat::uumain),
        ("cut", uu_cut::uumain),
        ("dirname", uu_dirname::uumain),
        ("echo", uu_echo::uumain),
        ("false", uu_false::uumain),
        ("head", uu_head::uumain),
        ("printf", uu_printf::uumain),
        ("seq", uu_seq::uumain),
        ("sleep", uu_sleep::uumain),
        ("sort", uu_sort::uumain),
        ("tail", uu_tail::uumain),
        ("tee", uu_tee::uumain),
        ("tr", uu_tr::uumain),
        ("true", uu_true::uumain),
        ("uniq", uu_uniq::uumain),
        ("wc", uu_wc::uumain),
        ("yes", uu_yes::uumain),
    ]);
}
