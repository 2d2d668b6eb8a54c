use mimalloc::sys::mi_option_arena_purge_immediate_size;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed blocks of this size go back to the system at once. A large scan frees whole columns
/// faster than the allocator would return them, which would add half to its peak.
const RETURNED_AT_ONCE_KIB: std::ffi::c_long = 256;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mi_option_arena_purge_immediate_size, RETURNED_AT_ONCE_KIB);
    iamdx::run()
}
