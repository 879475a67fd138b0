//! Work on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Result;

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
        let helpers: Vec<_> = (1..threads.min(items.len())).map(|_| scope.spawn(take_items)).collect();
        let mut results = take_items();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
