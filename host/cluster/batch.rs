//! Gathers small works that are asked for at about the same time into one job.

use std::sync::mpsc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::common::{Error, Result};

/// The threads that score one submission's cases all ask within this time.
const GATHERING: Duration = Duration::from_millis(5);

pub(super) struct Batcher<W, R> {
    /// A batch takes no more once it weighs this much.
    full: u64,
    gathering: Mutex<Gathering<W, R>>,
}

struct Gathering<W, R> {
    /// How many batches have been taken.
    taken: u64,
    weight: u64,
    works: Vec<(W, mpsc::Sender<Result<R>>)>,
}

impl<W, R> Batcher<W, R> {
    pub fn new(full: u64) -> Self {
        Self { full, gathering: Mutex::new(Gathering { taken: 0, weight: 0, works: Vec::new() }) }
    }

    /// `send` is called by one of a batch's threads: the one that fills it, or else the first.
    pub fn run(&self, work: W, weight: u64, send: impl FnOnce(Vec<W>) -> Result<Vec<Result<R>>>) -> Result<R> {
        let (sender, receiver) = mpsc::channel();
        let batch = if weight >= self.full { vec![(work, sender)] } else { self.gather((work, sender), weight) };
        if !batch.is_empty() {
            let (works, senders): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let results = send(works).unwrap_or_else(|error| senders.iter().map(|_| Err(error.clone())).collect());
            // Each of the threads is waiting.
            senders.iter().zip(results).for_each(|(sender, result)| drop(sender.send(result)));
        }
        receiver.recv().unwrap_or_else(|_| Err(Error::failed("a worker's reply lacks a result")))
    }

    /// Returns the batch, or nothing if another thread is to send it.
    fn gather(&self, work: (W, mpsc::Sender<Result<R>>), weight: u64) -> Vec<(W, mpsc::Sender<Result<R>>)> {
        let mut gathering = self.gathering.lock();
        gathering.works.push(work);
        gathering.weight += weight;
        let number = gathering.taken;
        if gathering.weight < self.full {
            if gathering.works.len() > 1 {
                return Vec::new();
            }
            parking_lot::MutexGuard::unlocked(&mut gathering, || std::thread::sleep(GATHERING));
        }
        if gathering.taken != number {
            return Vec::new();
        }
        std::mem::replace(&mut *gathering, Gathering { taken: number + 1, weight: 0, works: Vec::new() }).works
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
