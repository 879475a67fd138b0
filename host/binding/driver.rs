//! Drives a run on a thread of its own. Its events, and its calls to the caller's objects, wait in a queue as JSON.
//!
//! So no thread of the run ever enters Python, and Python chooses on which thread each object is called.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::caller::{Caller, PendingCalls};
use super::request::DriverRequest;
use crate::common::{Cancel, Context, Error, Result};
use crate::executor::Executor;

/// The stack of the run's thread. It is as large as a main thread's, on which the command drives a run.
const STACK_BYTES: usize = 8 << 20;

/// A run, or a replay, that is under way. Dropping this stops it.
pub struct RunDriver {
    messages: Mutex<Receiver<Value>>,
    calls: Arc<PendingCalls>,
    cancel: Cancel,
    result: Arc<OnceLock<Result<Value>>>,
}

impl RunDriver {
    /// Starts the thread. `request` is JSON that says what to do, with which options and which objects.
    pub fn start(executor: &Executor, request: &str) -> Result<Self> {
        let request: DriverRequest =
            serde_json::from_str(request).or_invalid(|| "the run's settings cannot be used")?;
        let (sender, receiver) = mpsc::channel();
        let driver = Self {
            messages: receiver.into(),
            calls: Arc::default(),
            cancel: Cancel::default(),
            result: Arc::default(),
        };
        let caller = Caller::new(sender, driver.calls.clone());
        let executor = executor.clone();
        let cancel = driver.cancel.clone();
        let result = driver.result.clone();
        // The queue closes when `caller` is dropped, which is after the result is there.
        let work = move || _ = result.set(request.execute(&executor, &caller, cancel));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).or_failed(|| "cannot start a thread")?;
        Ok(driver)
    }

    /// Returns the next event or call, if one comes within `wait`. After the last, it always returns `{"ended": true}`.
    pub fn receive(&self, wait: Duration) -> Option<String> {
        match self.messages.lock().recv_timeout(wait) {
            Ok(message) => Some(message.to_string()),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(json!({"ended": true}).to_string()),
        }
    }

    /// Gives a call its result, as JSON.
    pub fn answer(&self, call: u64, result: &str) {
        self.calls.finish(call, serde_json::from_str(result).or_invalid(|| "an object's result cannot be stored"));
    }

    /// Makes a call fail, which stops the run once the turns under way are journalled.
    pub fn fail(&self, call: u64, cause: &str) {
        self.calls.finish(call, Err(Error::failed(cause)));
    }

    /// Stops the run at once, so that it can be resumed.
    pub fn stop(&self) {
        self.cancel.cancel();
    }

    /// Returns the result of the run or the replay, as JSON. Call this only after `receive` has reported the end.
    pub fn result(&self) -> Result<String> {
        let result = self.result.get().ok_or_else(|| Error::failed("the run's thread has panicked"))?;
        result.clone().map(|value| value.to_string())
    }
}

impl Drop for RunDriver {
    fn drop(&mut self) {
        self.stop();
    }
}
