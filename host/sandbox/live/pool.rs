//! The few instances that all of an executor's interpreters take turns in.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::image::Block;
use super::instance::{InstanceState, LiveInstance};
use super::os::Arena;
use crate::common::{Error, Result};
use crate::sandbox::guest::ThreadedModule;
use crate::store::Blob;

pub(in crate::sandbox) struct Pool {
    /// The instances that are not in a call. The most recently used is last.
    idle: Mutex<Vec<(LiveInstance, Weak<Family>)>>,
    most_idle: usize,
    arena: OnceLock<Option<Arc<Arena>>>,
    /// The blocks that are in the store, so that snapshots of one family share them. Each is known by its number too:
    /// one block in many places would take a mapping for each, and a process may have only some 65,000 mappings.
    pub(super) stored_blocks: Mutex<HashMap<(usize, Blob), Weak<Block>>>,
    owner: u32,
}

/// An interpreter and all that descend from it. When the last of them is dropped, so are the instances that they used.
pub(super) struct Family {
    pool: Weak<Pool>,
}

impl Pool {
    pub fn new(jobs: usize) -> Arc<Self> {
        Arc::new(Self {
            idle: Mutex::default(),
            most_idle: jobs + 2,
            arena: OnceLock::new(),
            stored_blocks: Mutex::default(),
            owner: std::process::id(),
        })
    }

    pub(super) fn arena(&self) -> Option<Arc<Arena>> {
        self.arena.get_or_init(Arena::open).clone()
    }

    pub(super) fn new_family(self: &Arc<Self>) -> Arc<Family> {
        Arc::new(Family { pool: Arc::downgrade(self) })
    }

    /// Fails in a child of the system's `fork`. The parent may free blocks that the child still has, and the page map
    /// is the parent's.
    pub(super) fn check_owner(&self) -> Result<()> {
        if self.owner == std::process::id() {
            return Ok(());
        }
        Err(Error::invalid("a live sandbox cannot be used in a forked copy of the process that made it")
            .with_hint("pass its snapshot to the other process, and open the store again there"))
    }

    /// Takes the idle instance that is nearest to a state, if any instance fits the state.
    pub(super) fn take(&self, threaded: &Arc<ThreadedModule>, state: &InstanceState) -> Option<LiveInstance> {
        let mut idle = self.idle.lock();
        // The least distance so far, and the index of its instance.
        let mut nearest: Option<(usize, usize)> = None;
        for (index, (instance, _)) in idle.iter().enumerate().rev() {
            let Some(distance) = instance.distance_to(threaded, state) else { continue };
            if nearest.is_none_or(|(least, _)| distance < least) {
                nearest = Some((distance, index));
            }
            if distance == 0 {
                break;
            }
        }
        nearest.map(|(_, index)| idle.remove(index).0)
    }

    pub(super) fn put_back(&self, instance: LiveInstance, family: &Arc<Family>) {
        let mut idle = self.idle.lock();
        idle.push((instance, Arc::downgrade(family)));
        let oldest = (idle.len() > self.most_idle).then(|| idle.remove(0));
        // Unmapping an instance takes a while, which other threads need not wait for.
        drop(idle);
        drop(oldest);
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade()
            && pool.check_owner().is_ok()
        {
            pool.idle.lock().retain(|(_, family)| family.strong_count() > 0);
        }
    }
}
