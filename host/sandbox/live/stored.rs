//! An interpreter as a tree of the store, which depends only on its state. `docs/reference/store.md` has the format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::image::{Block, Image};
use super::instance::InstanceState;
use super::interpreter::{Interpreter, no_memory};
use super::mirror::make_blocks;
use super::pool::Pool;
use super::sizes::{BLOCK, PAGE, PAGES_PER_BLOCK, ZEROS};
use crate::common::{Context, Error, Result};
use crate::sandbox::kernel::SavedProcess;
use crate::store::{Blob, Entry, Store, TreeId};

const RECORD: &str = "interpreter.json";
/// The folder with a file for each block that is not all zeros, named by the block's number in four hexadecimal digits.
const MEMORY: &str = "memory";
/// The folder of the open files that have no name, so that they are kept with the record which refers to them.
const UNNAMED_FILES: &str = "unnamed";
const MAX_BLOCKS: usize = 1 << 16;
/// How many blocks are held at once on their way from the store.
const BLOCKS_AT_ONCE: usize = 256;

#[derive(Serialize, Deserialize)]
struct Record {
    module: String,
    blocks: usize,
    globals: Vec<i32>,
    parts: BTreeSet<u32>,
    process: SavedProcess,
}

impl Pool {
    /// Writes an interpreter as a tree. A block remembers its blob, so all of a pool's interpreters must go to the same
    /// store.
    pub fn store_interpreter(&self, store: &Store, interpreter: &Interpreter) -> Result<TreeId> {
        self.check_owner()?;
        let InstanceState { memory, globals, parts } = interpreter.instance.clone();
        let mut blocks = BTreeMap::new();
        for number in 0..memory.blocks.len() {
            if let Some(blob) = self.store_block(store, &memory, number)? {
                blocks.insert(format!("{number:04x}").into(), Entry::file(blob));
            }
        }
        let process = interpreter.process.clone();
        let unnamed = process.unnamed_files().map(|blob| (blob.hash().to_hex().as_str().into(), Entry::file(blob)));
        let unnamed = store.put_tree(unnamed.collect())?;
        let record =
            Record { module: interpreter.module.to_string(), blocks: memory.blocks.len(), globals, parts, process };
        let record = serde_json::to_vec(&record).or_failed(|| "cannot encode an interpreter")?;
        store.put_tree(BTreeMap::from([
            (RECORD.into(), Entry::file(store.put_blob(&record)?)),
            (MEMORY.into(), Entry::Dir(store.put_tree(blocks)?)),
            (UNNAMED_FILES.into(), Entry::Dir(unnamed)),
        ]))
    }

    /// Stores one block with the pages that are laid over it. Returns nothing for a block of zeros.
    fn store_block(&self, store: &Store, image: &Image, number: usize) -> Result<Option<Blob>> {
        let block = image.block(number);
        let pages = image.pages_over(number);
        if !pages.is_empty() {
            let mut bytes = block.map_or(&ZEROS[..], |block| block.bytes()).to_vec();
            for (page, content) in pages {
                bytes[page % PAGES_PER_BLOCK * PAGE..][..PAGE].copy_from_slice(content);
            }
            return if bytes == ZEROS { Ok(None) } else { store.put_blob(&bytes).map(Some) };
        }
        let Some(block) = block else { return Ok(None) };
        if block.blob.get().is_none() && block.bytes() != ZEROS {
            self.remember_block(number, store.put_blob(block.bytes())?, block);
        }
        Ok(block.blob.get().copied())
    }

    fn remember_block(&self, number: usize, blob: Blob, block: &Arc<Block>) {
        block.blob.get_or_init(|| blob);
        let mut known = self.stored_blocks.lock();
        if known.len() == known.capacity() {
            known.retain(|_, block| block.strong_count() > 0);
            let alive = known.len();
            known.reserve(alive);
        }
        known.insert((number, blob), Arc::downgrade(block));
    }

    /// Reads what [`store_interpreter`](Self::store_interpreter) gave. The tree may have come from anyone.
    pub fn load_interpreter(self: &Arc<Self>, store: &Store, tree: TreeId) -> Result<Arc<Interpreter>> {
        self.check_owner()?;
        store.hold(tree)?;
        let malformed = || Error::invalid(format!("{tree} holds no interpreter that this version can read"));
        let record = store.child(tree, RECORD)?.and_then(|entry| entry.as_blob()).ok_or_else(malformed)?;
        let record: Record = serde_json::from_slice(&store.read_blob(record)?).map_err(|_| malformed())?;
        if record.blocks > MAX_BLOCKS || !record.process.is_sound(record.blocks as u64 * BLOCK as u64) {
            return Err(malformed());
        }
        let memory = store.child(tree, MEMORY)?.and_then(|entry| entry.as_dir()).ok_or_else(malformed)?;
        let mut blobs = vec![None; record.blocks];
        for (name, entry) in store.entries(memory)? {
            let number = usize::from_str_radix(&name, 16).map_err(|_| malformed())?;
            let blob = entry.as_blob().filter(|blob| blob.size == BLOCK as u64).ok_or_else(malformed)?;
            *blobs.get_mut(number).ok_or_else(malformed)? = Some(blob);
        }
        let memory = Image { blocks: self.load_blocks(store, &blobs)?.into(), pages: Arc::default() };
        Ok(Arc::new(Interpreter {
            module: record.module.parse().map_err(|_| malformed())?,
            instance: InstanceState { memory, globals: record.globals, parts: record.parts },
            process: record.process,
            family: self.new_family(),
        }))
    }

    fn load_blocks(&self, store: &Store, blobs: &[Option<Blob>]) -> Result<Vec<Option<Arc<Block>>>> {
        let (mut blocks, mut missing) = (vec![None; blobs.len()], Vec::new());
        for (number, blob) in blobs.iter().enumerate() {
            let Some(blob) = *blob else { continue };
            blocks[number] = self.stored_blocks.lock().get(&(number, blob)).and_then(|block| block.upgrade());
            if blocks[number].is_none() {
                missing.push((number, blob));
            }
        }
        for batch in missing.chunks(BLOCKS_AT_ONCE) {
            let contents = batch.iter().map(|(_, blob)| store.read_blob(*blob)).collect::<Result<Vec<_>>>()?;
            let contents = Vec::from_iter(contents.iter().map(Vec::as_slice));
            let made = make_blocks(self.arena().as_ref(), &contents).map_err(no_memory)?;
            for (&(number, blob), block) in batch.iter().zip(made) {
                self.remember_block(number, blob, &block);
                blocks[number] = Some(block);
            }
        }
        Ok(blocks)
    }
}
