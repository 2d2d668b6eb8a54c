//! How the reading of one file is going. The readers of JSON and CSV write to a `Tally`, and
//! `outcome` judges it when the file ends.

use super::fault::Fault;
use crate::trail::record::Record;

/// Takes each record as it is found.
pub(crate) type Visit<'v> = &'v mut dyn FnMut(&Record<'_>);

pub(super) struct Tally<'v> {
    pub visit: Visit<'v>,
    pub records: u64,
    /// The file is CloudTrail's, if perhaps empty, a digest or Insights.
    pub recognised: bool,
    pub faults: u64,
    pub first_fault: Option<Fault>,
    pub notes: Vec<&'static str>,
}

impl<'v> Tally<'v> {
    pub fn new(visit: Visit<'v>) -> Self {
        Self {
            visit,
            records: 0,
            recognised: false,
            faults: 0,
            first_fault: None,
            notes: Vec::new(),
        }
    }

    pub fn fault(&mut self, fault: Fault) {
        self.faults += 1;
        if self.first_fault.is_none() {
            self.first_fault = Some(fault);
        }
    }

    /// Makes this the file's only fault, and has it reported whatever the file held.
    pub fn fatal_fault(&mut self, fault: Fault) {
        self.recognised = true;
        self.faults = 1;
        self.first_fault = Some(fault);
    }

    pub fn note(&mut self, note: &'static str) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
