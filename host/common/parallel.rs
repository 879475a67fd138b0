//! Work on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Result;

/// Of the whole process. With a cluster, each branch has many, and most only wait; users may often have just 4,096 threads.
const MAX_HELPERS: usize = 2048;
static HELPERS: AtomicUsize = AtomicUsize::new(0);

/// The results are in the order of the items. After an error, no further item is begun.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take_items = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let results = indices.map_while(|index| Some((index, work(items.get(index)?))));
        let stop_at_error = |(_, result): &(usize, Result<R>)| {
            next.fetch_max(if result.is_err() { items.len() } else { 0 }, Ordering::Relaxed);
        };
        results.inspect(stop_at_error).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let help = || {
            let results = take_items();
            HELPERS.fetch_sub(1, Ordering::Relaxed);
            results
        };
        let has_room = |_: &usize| {
            HELPERS
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| (count < MAX_HELPERS).then_some(count + 1))
                .is_ok()
        };
        let helpers: Vec<_> = (1..threads.min(items.len())).take_while(has_room).map(|_| scope.spawn(help)).collect();
        let mut results = take_items();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
