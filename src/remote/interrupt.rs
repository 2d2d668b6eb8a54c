//! Holds Ctrl-C back while a query runs, so that the query can be cancelled before the process ends.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

struct Flags {
    /// While set, a signal ends the process as it always does.
    is_idle: Arc<AtomicBool>,
    was_signalled: Arc<AtomicBool>,
}

static CALLER_ENDS_PROCESS: AtomicBool = AtomicBool::new(false);
static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags {
        is_idle: Arc::new(true.into()),
        was_signalled: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the signal still ends the process, and only the cancelling is lost.
        if !CALLER_ENDS_PROCESS.load(SeqCst) {
            _ = signal_hook::flag::register_conditional_default(signal, Arc::clone(&flags.is_idle));
        }
        _ = signal_hook::flag::register(signal, Arc::clone(&flags.was_signalled));
        // A second signal does not wait.
        _ = signal_hook::flag::register(signal, Arc::clone(&flags.is_idle));
    }
    flags
});

pub(super) struct Interrupt;

impl Interrupt {
    pub const CODE: &str = "Interrupted";

    pub fn hold() -> Self {
        FLAGS.is_idle.store(false, SeqCst);
        Self
    }

    pub fn has_come(&self) -> bool {
        FLAGS.was_signalled.load(SeqCst)
    }

    pub fn pause(&self, time: Duration) {
        let steps = time.as_millis() / 20;
        (0..steps)
            .take_while(|_| !self.has_come())
            .for_each(|_| std::thread::sleep(Duration::from_millis(20)));
    }

    pub fn error(&self) -> super::RemoteError {
        let mut error = super::RemoteError::new("", "interrupted; the query was cancelled");
        error.code = Self::CODE.into();
        error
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
    if LazyLock::get(&FLAGS).is_some() {
        FLAGS.was_signalled.store(true, SeqCst);
        (0..150)
            .take_while(|_| !FLAGS.is_idle.load(SeqCst))
            .for_each(|_| std::thread::sleep(Duration::from_millis(20)));
    }
}

impl super::RemoteError {
    pub fn is_interruption(&self) -> bool {
        self.code == Interrupt::CODE
    }
}
