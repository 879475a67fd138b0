//! Drives a run on a thread of its own. Its events, and its calls to the caller's objects, wait in a queue as JSON.
//!
//! So no thread of the run ever enters Python, and Python chooses on which thread each object is called.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::order::Order;
use crate::common::{Cancel, Context, Error, Object, Result};
use crate::executor::Executor;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// As much as a program's main thread has, which is where the command drives a run.
const STACK_BYTES: usize = 8 << 20;

/// A run, or a replay, that is under way. Dropping this stops it.
pub struct RunDriver {
    messages: Mutex<Receiver<Value>>,
    calls: Arc<Calls>,
    cancel: Cancel,
    result: Arc<OnceLock<Result<Value>>>,
}

/// The calls that wait for their results, by their numbers.
#[derive(Default)]
struct Calls {
    count: AtomicU64,
    waiting: Mutex<HashMap<u64, Sender<Result<Value>>>>,
}

/// The run's end of the queue.
#[derive(Clone)]
pub(super) struct Caller {
    messages: Sender<Value>,
    calls: Arc<Calls>,
}

impl RunDriver {
    /// `order` is JSON that says what to do, with which options and which objects.
    pub fn start(executor: &Executor, order: &str) -> Result<Self> {
        let order: Order = serde_json::from_str(order).or_invalid(|| "the run's settings cannot be used")?;
        let (sender, receiver) = mpsc::channel();
        let driver = Self {
            messages: receiver.into(),
            calls: Arc::default(),
            cancel: Cancel::default(),
            result: Arc::default(),
        };
        let caller = Caller { messages: sender, calls: driver.calls.clone() };
        let (executor, cancel, result) = (executor.clone(), driver.cancel.clone(), driver.result.clone());
        // The queue closes when `caller` is dropped, which is after the result is there.
        let work = move || _ = result.set(order.carry_out(&executor, &caller, cancel));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).or_failed(|| "cannot start a thread")?;
        Ok(driver)
    }

    /// The next event or call, if one comes in time. After the last, it is `{"ended": true}` for ever.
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

    /// What it has come to, as JSON. Ask only after it has ended.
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

impl Calls {
    /// Nobody waits for a call whose run has been stopped.
    fn finish(&self, call: u64, result: Result<Value>) {
        if let Some(waiter) = self.waiting.lock().remove(&call) {
            let _ = waiter.send(result);
        }
    }
}

impl Caller {
    /// Whoever has dropped the driver wants no more messages.
    pub fn send(&self, message: Value) {
        let _ = self.messages.send(message);
    }

    /// The caller's object that plays this part.
    pub fn object(&self, part: &'static str, name: &str) -> Object {
        let caller = self.clone();
        Object::new(name.into(), move |method, argument, cancel| caller.call(part, method, argument, cancel))
    }

    fn call(&self, part: &str, method: &str, argument: Value, cancel: &Cancel) -> Result<Value> {
        cancel.check()?;
        let (number, (sender, receiver)) = (self.calls.count.fetch_add(1, Relaxed), mpsc::channel());
        self.calls.waiting.lock().insert(number, sender);
        self.send(json!({"call": number, "part": part, "method": method, "argument": argument}));
        loop {
            if let Ok(result) = receiver.recv_timeout(POLL_INTERVAL) {
                return result;
            }
            cancel.check()?;
        }
    }
}
