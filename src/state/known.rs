//! A fact about IAM, with where it is known from.

use crate::edit::Change;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Known<'a, T> {
    /// `None` when no input shows it.
    pub value: Option<T>,
    /// The logged change that shows it, if one does.
    pub change: Option<&'a Change>,
}

impl<T> Default for Known<'_, T> {
    fn default() -> Self {
        Self::stated(None)
    }
}

impl<'a, T> Known<'a, T> {
    /// From a snapshot.
    pub(super) fn stated(value: Option<T>) -> Self {
        Self {
            value,
            change: None,
        }
    }

    pub(super) fn by(change: Option<&'a Change>, value: T) -> Self {
        Self {
            value: Some(value),
            change,
        }
    }
}
