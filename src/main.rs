use std::time::Duration;

use mimalloc::sys::mi_option_arena_purge_immediate_size;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LONG_RUN: Duration = Duration::from_secs(1);
const RETURNED_AT_ONCE_KIB: std::ffi::c_long = 256;

fn main() -> std::process::ExitCode {
    // Without the thread, a scan only takes more memory.
    _ = std::thread::Builder::new().spawn(return_memory_in_a_long_run);
    iamdx::run()
}

/// A large scan frees whole columns faster than the allocator would return them, which adds half
/// to its peak. Returning them at once costs page faults, which a short run is spared.
fn return_memory_in_a_long_run() {
    std::thread::sleep(LONG_RUN);
    mimalloc::option_set(mi_option_arena_purge_immediate_size, RETURNED_AT_ONCE_KIB);
}
