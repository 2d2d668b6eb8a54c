//! Holds Ctrl-C back while `athena` or `trino` runs a query, so that the query can be cancelled
//! before the process ends.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_WAIT_FOR_CANCELLING: Duration = Duration::from_secs(3);

static CALLER_ENDS_PROCESS: AtomicBool = AtomicBool::new(false);
/// The handlers are installed when the first query starts.
static FLAGS: LazyLock<Flags> = LazyLock::new(install_handlers);

struct Flags {
    /// While set, a signal ends the process as it always does.
    is_idle: Arc<AtomicBool>,
    was_signalled: Arc<AtomicBool>,
}

fn install_handlers() -> Flags {
    let flags = Flags {
        is_idle: Arc::new(AtomicBool::new(true)),
        was_signalled: Arc::new(AtomicBool::new(false)),
    };
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the signal still ends the process, and only the cancelling is lost.
        if !CALLER_ENDS_PROCESS.load(SeqCst) {
            _ = flag::register_conditional_default(signal, Arc::clone(&flags.is_idle));
        }
        _ = flag::register(signal, Arc::clone(&flags.was_signalled));
        // A second signal does not wait.
        _ = flag::register(signal, Arc::clone(&flags.is_idle));
    }
    flags
}

/// Signals are held back for as long as this lives.
pub(super) struct Interrupt;

impl Interrupt {
    pub fn hold() -> Self {
        FLAGS.is_idle.store(false, SeqCst);
        Self
    }

    pub fn has_come(&self) -> bool {
        FLAGS.was_signalled.load(SeqCst)
    }

    /// Sleeps, but wakes early for a signal.
    pub fn pause(&self, time: Duration) {
        wait_for(&FLAGS.was_signalled, time);
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        FLAGS.is_idle.store(true, SeqCst);
    }
}

/// For a caller with signal handlers of its own, and a terminal to restore.
pub(crate) fn leave_signals_to_caller() {
    CALLER_ENDS_PROCESS.store(true, SeqCst);
}

/// Has the running query cancelled, as a signal would, and waits a moment for that.
pub(crate) fn cancel_query() {
    if let Some(flags) = LazyLock::get(&FLAGS) {
        flags.was_signalled.store(true, SeqCst);
        wait_for(&flags.is_idle, MAX_WAIT_FOR_CANCELLING);
    }
}

/// Sleeps until the flag is set or the time is up.
fn wait_for(flag: &AtomicBool, time: Duration) {
    for _ in 0..time.as_millis() / POLL_INTERVAL.as_millis() {
        if flag.load(SeqCst) {
            break;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
