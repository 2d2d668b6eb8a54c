//! How much the reader takes before it gives up, so that no input can exhaust memory or time.

/// AWS cuts a record at 1 MiB.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;
/// Of JSON's objects and arrays.
pub(super) const MAX_NESTING: usize = 128;
pub(super) const MAX_BYTES_WITHOUT_A_RECORD: u64 = 64 << 20;
/// Of packaging: a gzip file in a zip has two.
pub(super) const MAX_LAYERS: u8 = 5;
/// One layer of deflate cannot exceed this ratio, so only nested bombs do.
pub(super) const MAX_EXPANSION: u64 = 1100;
