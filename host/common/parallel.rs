//! Maps a function over a slice on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Result;

/// The most helper threads in the whole process. With a cluster, each branch has many, most of which only wait, and a
/// user is often allowed just 4,096 threads.
const MAX_HELPERS: usize = 2048;
/// How many helper threads are working.
static HELPERS: AtomicUsize = AtomicUsize::new(0);

/// Applies `work` to each item on up to `threads` threads, of which the caller's is one.
///
/// The results are in the order of the items. After an error, no further item is begun.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    // Each thread runs this, and so takes one item at a time until none is left.
    let take_items = || {
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return results };
            let result = work(item);
            if result.is_err() {
                next.fetch_max(items.len(), Ordering::Relaxed);
            }
            results.push((index, result));
        }
    };
    let mut results = std::thread::scope(|scope| {
        let help = || {
            let results = take_items();
            HELPERS.fetch_sub(1, Ordering::Relaxed);
            results
        };
        let mut helpers = Vec::new();
        while helpers.len() + 1 < threads.min(items.len()) && reserve_helper() {
            helpers.push(scope.spawn(help));
        }
        let mut results = take_items();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Counts one more helper thread. Returns false if there are [`MAX_HELPERS`] already.
fn reserve_helper() -> bool {
    let add_one = |count| (count < MAX_HELPERS).then_some(count + 1);
    HELPERS.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add_one).is_ok()
}
