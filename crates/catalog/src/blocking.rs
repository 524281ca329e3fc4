//! Long computations on the threads that serve requests, and what parsing JSON takes.

use std::sync::LazyLock;

use tokio::sync::Semaphore;
use tokio::task::block_in_place;

/// Work on fewer bytes is over sooner than the thread's other tasks could be handed on.
const LARGE_BYTES: usize = 256 << 10;

/// One core is left to the threads that serve small requests.
static COMPUTATIONS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).max(1)));

/// Runs `work` on this thread, but lets other requests move on if it has many bytes to get through. Such work takes
/// turns, so that it never crowds the others off the cores.
pub async fn compute<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes <= LARGE_BYTES {
        return work();
    }
    let _permit = COMPUTATIONS.acquire().await;
    block_in_place(work)
}

/// The same without turns, for a request's own body, whose size is bounded when it is admitted.
pub fn may_block<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes > LARGE_BYTES { block_in_place(work) } else { work() }
}

/// About the memory that a request's body takes on its way to a stored change. Each value may become a record.
pub fn json_weight(json: &[u8]) -> usize {
    5 * json.len() + 700 * count(b'{', json) + 400 * count(b',', json)
}

/// The same for parsing a metadata file, most of whose values stay text.
pub(crate) fn metadata_weight(json: &[u8]) -> usize {
    4 * json.len() + 300 * count(b'{', json) + 100 * count(b',', json)
}

fn count(byte: u8, json: &[u8]) -> usize {
    memchr::memchr_iter(byte, json).count()
}
