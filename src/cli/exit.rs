//! The exit statuses, which scripts depend on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Clean = 0,
    /// A finding is at or above `--fail-on`.
    Found = 1,
    Unusable = 2,
    /// Some input could not be read.
    Partial = 3,
    Interrupted = 130,
}
