//! Turns an access out of bounds in a runtime of several parts into a trap, as it is in any other module.
//!
//! wasmtime 48 registers a shared memory anew for each instance that imports it. After a guest's access out of bounds
//! it looks for the memory that the address was in, finds several, and fails an assertion. By then it has left the
//! guest's code as for any trap, and it holds no lock, so the panic can be caught.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::Once;
use std::task::Poll;

use wasmtime::Trap;

const MESSAGE: &str = "assertion failed: fault.is_none()";

fn is_the_assertion(payload: &(dyn Any + Send)) -> bool {
    payload.downcast_ref::<&str>() == Some(&MESSAGE)
}

/// Runs a guest, and turns that assertion's panic into a trap. Any other panic is reported and passed on as usual.
pub(super) async fn as_trap<T>(guest: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !is_the_assertion(info.payload()) {
                report(info);
            }
        }));
    });
    let mut guest = pin!(guest);
    std::future::poll_fn(|context| match panic::catch_unwind(AssertUnwindSafe(|| guest.as_mut().poll(context))) {
        Ok(polled) => polled,
        Err(payload) if is_the_assertion(&*payload) => Poll::Ready(Err(Trap::MemoryOutOfBounds.into())),
        Err(payload) => panic::resume_unwind(payload),
    })
    .await
}
