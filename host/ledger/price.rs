//! What the host's work costs, in fuel. Ten units are a virtual nanosecond.
//!
//! A price depends only on what the guest asked for, never on what is cached or how long the work took. Each is set so
//! that the worst use of it takes at most ten times as long in real time, which the benchmark's group `ledger` measures.
//! Changing a price changes results, so raise `sandbox::VERSION` when you do.

// Calls.

/// Leaving WebAssembly for any reason, and each further try of a call that had to wait.
pub(crate) const CALL: u64 = 1_000;
/// A byte that is copied to or from a guest.
pub(crate) const BYTE: u64 = 4;
/// A buffer of a read or a write, however short.
pub(crate) const BUFFER: u64 = 256;
/// A buffer that is printed, or read from the execution's input. The host may make a system call for it.
pub(crate) const HOST_BUFFER: u64 = 4_000;
/// An argument or an environment variable, in addition to its bytes.
pub(crate) const ARGUMENT: u64 = 500;
/// A descriptor or a clock that a poll asks about.
pub(crate) const SUBSCRIPTION: u64 = 300;
/// A descriptor or a clock that a component polls. Each is a handle that must be looked up.
pub(crate) const POLLABLE: u64 = 600;
/// How many bytes of a new buffer one unit pays for. A component's read gets a new buffer, however little there is to
/// fill it.
pub(crate) const ZEROED_BYTES_PER_FUEL: u64 = 16;
/// A descriptor that is passed over in the search for a free number.
pub(crate) const DESCRIPTOR_PASSED: u64 = 2;
pub(crate) const RANDOM_BYTE: u64 = 4;

// Processes.

pub(crate) const SPAWN: u64 = 2_000_000;
/// A byte of memory that a fork copies, out of the parent and into the child.
pub(crate) const FORKED_BYTE: u64 = 6;
/// A byte of the module that a new thread instantiates, unless the module is a runtime.
pub(crate) const THREAD_MODULE_BYTE: u64 = 1;
/// A thread that is examined in the search for a thread to wake or to run.
pub(crate) const THREAD_PASSED: u64 = 40;
/// A byte of a script that is searched to choose the program that runs the script.
pub(crate) const SEARCHED_BYTE: u64 = 100;
/// Linking a further part of a runtime's code into a thread.
pub(crate) const PART: u64 = 1_000_000;
/// Giving a process the CPU.
pub(crate) const SWITCH: u64 = 2_000;
pub(crate) const PIPE: u64 = 5_000;
/// A byte of memory, which the host must map and zero.
pub(crate) const MEMORY_BYTE: u64 = 2;
/// How many bytes of stack one unit pays for. Runtimes and an execution's first module are exempt.
///
/// How much of a stack was used cannot be measured alike on every host, and the full price would make each start of a C
/// program take 0.1 s. So this is the one price that a guest can outrun, though not as far as the bound on real time.
pub(crate) const STACK_BYTES_PER_FUEL: u64 = 16;
/// Unwinding a crashed program. It also stands for the program's last instructions, whose count is lost with it.
pub(crate) const CRASH: u64 = 10_000_000;

// Files. What a snapshot will have to hash and store is paid for when it is written, whether or not one is taken.

/// A name that is looked up or listed.
pub(crate) const NAME: u64 = 2_000;
/// A name that is made, moved or removed.
pub(crate) const NAME_CHANGE: u64 = 40_000;
/// A byte that a snapshot must store. Holes count, and so does each further name of a file.
pub(crate) const STORED_BYTE: u64 = 10;
/// A byte after an edit of a stored file. The edit may move the bounds of all later chunks, which are then hashed anew.
pub(crate) const REHASHED_BYTE: u64 = 3;
/// Loading a block of a stored file that was not read recently.
pub(crate) const FETCH: u64 = 20_000;
/// A byte of such a block.
pub(crate) const FETCHED_BYTE: u64 = 3;

// Modules that are not runtimes. Each is paid for at every start, and its compilation once in an execution.

/// A byte that is hashed and mapped at a start.
pub(crate) const MODULE_BYTE: u64 = 6;
/// A byte of a module that is read, and found too complex to compile.
pub(crate) const PARSED_BYTE: u64 = 100;
pub(crate) const COMPILE: u64 = 50_000_000;
/// A byte of data, names or debugging information, which the compiler only copies.
pub(crate) const COMPILED_DATA_BYTE: u64 = 20;
/// A segment of data, in addition to its bytes.
pub(crate) const COMPILED_SEGMENT: u64 = 20_000;
pub(crate) const COMPILED_CODE_BYTE: u64 = 4_000;
/// A function, a type or an import. Each becomes a native function.
pub(crate) const COMPILED_FUNCTION: u64 = 200_000;
/// A local variable, for each branch of its function.
pub(crate) const COMPILED_LOCAL_IN_BRANCH: u64 = 200;
/// How much of the price of an execution's first module is waived, if the module is accepted. A solution is then timed
/// for its own work, as it would be if it were native.
pub(crate) const FIRST_COMPILE_WAIVER: u64 = 20_000_000_000;
