//! Gathers small items of work that are asked for at about the same time into one job.

use std::sync::mpsc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::common::{Error, Result};

/// How long a batch waits for more items. The threads that score one submission's cases all ask within this time.
const GATHERING_TIME: Duration = Duration::from_millis(5);

/// Batches items of the type `W` from many threads, and gives each thread the result `R` of its own item.
pub(super) struct Batcher<W, R> {
    /// A batch takes no more once it weighs this much.
    full_weight: u64,
    open: Mutex<OpenBatch<W, R>>,
}

/// The batch that is being filled.
struct OpenBatch<W, R> {
    /// How many batches have been taken.
    taken: u64,
    weight: u64,
    works: Vec<(W, mpsc::Sender<Result<R>>)>,
}

impl<W, R> Batcher<W, R> {
    pub fn new(full_weight: u64) -> Self {
        Self { full_weight, open: Mutex::new(OpenBatch { taken: 0, weight: 0, works: Vec::new() }) }
    }

    /// Adds an item to a batch, and waits for the item's result.
    ///
    /// Only one of a batch's threads calls `send`: the thread that fills the batch, or else the first. `send` returns a
    /// result for each item, or fails for all of them.
    pub fn run(&self, work: W, weight: u64, send: impl FnOnce(Vec<W>) -> Result<Vec<Result<R>>>) -> Result<R> {
        let (sender, receiver) = mpsc::channel();
        let batch = if weight >= self.full_weight { vec![(work, sender)] } else { self.gather((work, sender), weight) };
        if !batch.is_empty() {
            let (works, senders): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let results = send(works).unwrap_or_else(|error| senders.iter().map(|_| Err(error.clone())).collect());
            // Each of the threads is waiting.
            senders.iter().zip(results).for_each(|(sender, result)| drop(sender.send(result)));
        }
        receiver.recv().unwrap_or_else(|_| Err(Error::failed("a worker's reply lacks a result")))
    }

    /// Adds an item to the open batch. Returns the batch if this thread is to send it, and otherwise an empty list.
    fn gather(&self, work: (W, mpsc::Sender<Result<R>>), weight: u64) -> Vec<(W, mpsc::Sender<Result<R>>)> {
        let mut open = self.open.lock();
        open.works.push(work);
        open.weight += weight;
        let number = open.taken;
        if open.weight < self.full_weight {
            if open.works.len() > 1 {
                return Vec::new();
            }
            parking_lot::MutexGuard::unlocked(&mut open, || std::thread::sleep(GATHERING_TIME));
        }
        if open.taken != number {
            return Vec::new();
        }
        std::mem::replace(&mut *open, OpenBatch { taken: number + 1, weight: 0, works: Vec::new() }).works
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::in_parallel;

    #[test]
    fn each_work_is_sent_once_in_a_batch_that_is_not_overfull_and_gets_its_own_result() {
        let (batcher, batches, works) = (Batcher::new(10), Mutex::new(Vec::new()), Vec::from_iter(0..300_u64));
        let weight = |work: u64| if work.is_multiple_of(50) { 10 } else { 3 };
        let send = |works: Vec<u64>| {
            batches.lock().push(works.clone());
            Ok(works.iter().map(|work| Ok(work + 1)).collect())
        };
        let results = in_parallel(&works, 30, |work| batcher.run(*work, weight(*work), send)).unwrap();
        assert_eq!(results, Vec::from_iter(1..=300));
        let batches = batches.into_inner();
        assert_eq!(batches.iter().map(Vec::len).sum::<usize>(), 300);
        assert_eq!(batches.iter().map(Vec::len).max(), Some(4));
        assert!(batches.iter().all(|batch| batch.len() == 1 || batch.iter().all(|work| weight(*work) == 3)));
    }
}
