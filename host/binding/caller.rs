//! The run's end of the queue to Python: it sends events, and calls Python's objects and waits for their results.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::common::{Cancel, Object, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The calls that wait for their results, by their numbers.
#[derive(Default)]
pub(super) struct PendingCalls {
    count: AtomicU64,
    waiting: Mutex<HashMap<u64, Sender<Result<Value>>>>,
}

/// The run's end of the queue.
#[derive(Clone)]
pub(super) struct Caller {
    messages: Sender<Value>,
    calls: Arc<PendingCalls>,
}

impl PendingCalls {
    /// Hands a call its result. The result is dropped if the run has been stopped, since nobody waits for it then.
    pub fn finish(&self, call: u64, result: Result<Value>) {
        if let Some(waiter) = self.waiting.lock().remove(&call) {
            let _ = waiter.send(result);
        }
    }
}

impl Caller {
    pub fn new(messages: Sender<Value>, calls: Arc<PendingCalls>) -> Self {
        Self { messages, calls }
    }

    /// Queues a message for Python. The message is discarded if Python has dropped the driver.
    pub fn send(&self, message: Value) {
        let _ = self.messages.send(message);
    }

    /// Returns a proxy for the Python object that plays this part, such as `strategy` or `model`.
    pub fn object(&self, part: &'static str, name: &str) -> Object {
        let caller = self.clone();
        Object::new(name.into(), move |method, argument, cancel| caller.call(part, method, argument, cancel))
    }

    fn call(&self, part: &str, method: &str, argument: Value, cancel: &Cancel) -> Result<Value> {
        cancel.check()?;
        let number = self.calls.count.fetch_add(1, Relaxed);
        let (sender, receiver) = mpsc::channel();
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
