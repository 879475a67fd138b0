//! Keeps the results of builds, cases and generators in the store, so that each is worked out once.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::SubmissionError;
use crate::common::{Context, Result};
use crate::executor::Execute;
use crate::store::{Entry, Store};

/// Returns the stored result of `work`, or does the work and stores its result. The result must depend only on `inputs`
/// and on the executor. An error is not stored.
///
/// `objects_of` lists the objects in the store that a result refers to. If any has been freed, the work is done again.
///
/// Of several threads that want the same result at once, one does the work and the others wait, without taking a job's
/// slot. If the working thread fails or is cancelled, the next thread does the work.
pub(super) fn cached<T: Serialize + DeserializeOwned>(
    store: &Store,
    executor: &dyn Execute,
    inputs: &impl Serialize,
    objects_of: impl Fn(&T) -> Vec<Entry>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if !executor.reuses_results() {
        return work();
    }
    let cannot_encode = || "cannot encode a result";
    let mut hasher = blake3::Hasher::new();
    serde_json::to_writer(&mut hasher, &(env!("CARGO_PKG_VERSION"), executor.identity(), inputs))
        .or_failed(cannot_encode)?;
    let key = hasher.finalize().into();
    let _lock = store.lock_result(key, &executor.cancel_token())?;
    if let Some(value) = store.cached_result(&key)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        let objects = objects_of(&value);
        if objects.is_empty() || !store.hold_each(objects.iter().filter_map(Entry::id))?.contains(&false) {
            return Ok(value);
        }
    }
    let value = work()?;
    store.cache_result(key, serde_json::to_vec(&value).or_failed(cannot_encode)?);
    Ok(value)
}

/// The `objects_of` for a result that refers to nothing in the store.
pub(super) fn no_objects<T>(_: &T) -> Vec<Entry> {
    Vec::new()
}

/// The stored form of a result of [`cached_attempt`].
#[derive(Serialize, Deserialize)]
enum Attempt<T> {
    #[serde(rename = "Ok")]
    Valid(T),
    #[serde(rename = "Err")]
    Invalid(String),
}

/// Works as [`cached`] does, for work that may find a submission invalid. That finding is stored too.
pub(super) fn cached_attempt<T: Serialize + DeserializeOwned>(
    store: &Store,
    executor: &dyn Execute,
    inputs: &impl Serialize,
    objects_of: impl Fn(&T) -> Vec<Entry>,
    work: impl FnOnce() -> Result<T, SubmissionError>,
) -> Result<T, SubmissionError> {
    let objects_of_attempt = |attempt: &Attempt<T>| match attempt {
        Attempt::Valid(value) => objects_of(value),
        Attempt::Invalid(_) => Vec::new(),
    };
    let attempt = cached(store, executor, inputs, objects_of_attempt, || match work() {
        Ok(value) => Ok(Attempt::Valid(value)),
        Err(SubmissionError::Invalid(problem)) => Ok(Attempt::Invalid(problem)),
        Err(SubmissionError::Host(error)) => Err(error),
    })?;
    match attempt {
        Attempt::Valid(value) => Ok(value),
        Attempt::Invalid(problem) => Err(SubmissionError::Invalid(problem)),
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use super::*;
    use crate::common::{Cancel, ErrorKind};
    use crate::executor::{Executor, ExecutorOptions, Request};

    const BRANCHES: usize = 8;

    /// An executor with a single slot, and a request whose executions are counted.
    struct Counted {
        executor: Executor,
        request: Request,
        executions: AtomicUsize,
        _dir: tempfile::TempDir,
    }

    impl Counted {
        fn new() -> Self {
            let dir = tempfile::tempdir().unwrap();
            let store = Store::open(dir.path().join("store")).unwrap();
            let options = ExecutorOptions::new(dir.path().join("cache")).jobs(NonZeroUsize::MIN);
            let module = wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#).unwrap();
            Self {
                executor: Executor::new(&store, options).unwrap(),
                request: Request::new(store.empty_tree().unwrap(), ["nothing"]).module(module),
                executions: AtomicUsize::new(0),
                _dir: dir,
            }
        }

        /// Returns the request's fuel. `before_executing` is called only by a thread that does the work.
        fn fuel(&self, cancel: &Cancel, before_executing: impl FnOnce()) -> Result<u64> {
            let executor = self.executor.with_cancel(cancel.clone());
            let work = || {
                before_executing();
                let fuel = executor.execute(&self.request)?.fuel;
                self.executions.fetch_add(1, Ordering::Relaxed);
                Ok(fuel)
            };
            cached(executor.store(), &executor, &self.request, |_| Vec::new(), work)
        }

        /// Starts `BRANCHES` threads that want the result while this one is working it out. Returns all that they got.
        fn contend(&self, first_cancel: &Cancel) -> (Result<u64>, Vec<u64>) {
            let started = Barrier::new(BRANCHES + 1);
            let follow = || {
                started.wait();
                self.fuel(&Cancel::default(), || ()).unwrap()
            };
            thread::scope(|scope| {
                let mut others = Vec::new();
                let first = self.fuel(first_cancel, || {
                    others.extend((0..BRANCHES).map(|_| scope.spawn(follow)));
                    started.wait();
                });
                (first, others.into_iter().map(|other| other.join().unwrap()).collect())
            })
        }
    }

    #[test]
    fn equal_work_that_is_wanted_at_once_is_executed_once() {
        let counted = Counted::new();
        let (first, others) = counted.contend(&Cancel::default());
        assert_eq!(others, [first.unwrap(); BRANCHES]);
        assert_eq!(counted.executions.into_inner(), 1);
    }

    #[test]
    fn when_the_first_is_cancelled_another_executes_the_work() {
        let (counted, cancel) = (Counted::new(), Cancel::default());
        cancel.cancel();
        let (first, others) = counted.contend(&cancel);
        assert_eq!(first.unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(others, [counted.executor.run(&counted.request).unwrap().fuel; BRANCHES]);
        assert_eq!(counted.executions.into_inner(), 1);
    }

    #[test]
    fn a_thread_that_waits_can_be_cancelled() {
        let (counted, cancel) = (Counted::new(), Cancel::default());
        cancel.cancel();
        let wait_for_it = || {
            let waited = counted.fuel(&cancel, || panic!("the work is under way"));
            assert_eq!(waited.unwrap_err().kind(), ErrorKind::Interrupted);
        };
        counted.fuel(&Cancel::default(), wait_for_it).unwrap();
    }
}
