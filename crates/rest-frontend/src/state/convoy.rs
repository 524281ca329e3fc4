//! Group commit. While many metadata files are being written, commands wait a little and leave for the leader together.
//! They then share one write to the socket, and one append and one fsync on every node.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

/// With fewer files being written, too few commands would join to be worth a wait.
const MIN_WRITERS: usize = 16;
/// A convoy waits for this part of the time that a file takes, so a commit takes at most that much longer.
const PATIENCE_DIVISOR: u32 = 4;
const MAX_WAIT: Duration = Duration::from_millis(25);
/// Timers are no finer than this.
const MIN_WAIT: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Convoys {
    /// Each write in progress holds a clone.
    writers: Arc<()>,
    /// A moving average.
    write_time: Mutex<Duration>,
    waiting: Waiting,
}

type Waiting = Arc<Mutex<Vec<BoxFuture<'static, ()>>>>;

impl Convoys {
    /// Runs the write of a file whose command will follow.
    pub async fn expect<T>(&self, write: impl Future<Output = T>) -> T {
        let (_writer, started) = (self.writers.clone(), Instant::now());
        let written = write.await;
        let mut average = self.write_time.lock();
        *average = (*average * 15 + started.elapsed()) / 16;
        written
    }

    /// Runs `send`, at once or with the next convoy.
    pub fn carry<T: Send + 'static>(&self, send: BoxFuture<'static, T>) -> BoxFuture<'static, T> {
        let mut waiting = self.waiting.lock();
        if waiting.is_empty() {
            let wait = (*self.write_time.lock() / PATIENCE_DIVISOR).min(MAX_WAIT);
            if Arc::strong_count(&self.writers) <= MIN_WRITERS || wait < MIN_WAIT {
                return send;
            }
            tokio::spawn(depart(self.waiting.clone(), wait));
        }
        let (send, answer) = send.remote_handle();
        waiting.push(send.boxed());
        answer.boxed()
    }
}

/// One task starts them all, so that the connection does not send each as it comes.
async fn depart(waiting: Waiting, wait: Duration) {
    sleep(wait).await;
    let convoy = std::mem::take(&mut *waiting.lock());
    metrics::histogram!("iceraft_commit_convoy_size").record(convoy.len() as f64);
    join_all(convoy).await;
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::poll;

    use super::*;

    #[tokio::test]
    async fn commands_wait_only_while_many_slow_files_are_written() {
        for (writers, write_ms, waits) in [(0, 100, false), (15, 100, false), (16, 3, false), (16, 100, true)] {
            let convoys = Convoys { write_time: Duration::from_millis(write_ms).into(), ..Convoys::default() };
            let mut writes = join_all((0..writers).map(|_| convoys.expect(pending::<()>())));
            let _ = poll!(&mut writes);
            assert_eq!(convoys.carry(ready(()).boxed()).now_or_never().is_none(), waits);
        }
    }

    #[tokio::test]
    async fn each_gets_its_own_answer_and_one_that_gave_up_is_never_sent() {
        let convoys = Convoys { write_time: Duration::from_millis(8).into(), ..Convoys::default() };
        let _writers = vec![convoys.writers.clone(); MIN_WRITERS];
        let sent = Arc::new(Mutex::new(Vec::new()));
        let carry = |number: u8| {
            let sent = sent.clone();
            convoys.carry(ready(number).inspect(move |number| sent.lock().push(*number)).boxed())
        };
        assert_eq!(carry(1).now_or_never(), None);
        assert_eq!(join_all([2, 3].map(carry)).await, [2, 3]);
        assert_eq!(carry(4).await, 4);
        assert_eq!(*sent.lock(), [2, 3, 4]);
    }
}
