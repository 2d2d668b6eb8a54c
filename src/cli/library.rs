//! Diagnoses for programs that link the library.

use super::explain::report_on;
use crate::diagnose::{Filter, RuleSet, World};
use crate::model::Report;

/// The built-in rules, loaded once.
pub struct Diagnoser {
    rules: RuleSet,
}

impl Default for Diagnoser {
    fn default() -> Self {
        Self {
            rules: RuleSet::built_in(),
        }
    }
}

impl Diagnoser {
    /// What `iamdx explain` reports on this text, without logs or IAM's state.
    pub fn explain(&self, text: &str) -> Report {
        let (history, snapshot) = Default::default();
        report_on(
            &self.rules,
            &World::new(&history, &snapshot),
            &crate::paste::parse(text),
            &Filter::default(),
        )
    }
}
