//! The engine as programs that link the library see it.

use super::load::Loaded;
use super::reports::Engine;
use crate::model::Report;

/// The built-in rules, loaded once.
#[derive(Default)]
pub struct Diagnoser {
    engine: Engine,
}

impl Diagnoser {
    /// What `iamdx explain` reports on this text, without logs or IAM's state.
    pub fn explain(&self, text: &str) -> Report {
        self.engine.explain_text(text, &Loaded::default())
    }
}
