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

/// About the memory that a JSON document takes on its way from text to a stored change.
pub fn json_weight(json: &[u8]) -> usize {
    let objects = memchr::memchr_iter(b'{', json).count();
    let values = memchr::memchr_iter(b',', json).count();
    5 * json.len() + 300 * objects + 64 * values
}
