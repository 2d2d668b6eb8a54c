//! Fixes built from the evidence. A fix is a list of edits: `mend` finds them by laying each over
//! `IamState` and asking again, and the other files put them into words.

mod fixes;
mod mend;
mod statement;
mod step;
mod terraform;
mod undo;

pub(crate) use fixes::fixes;
pub(crate) use undo::undoing;
