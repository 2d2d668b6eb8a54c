//! Findings that are known, and should not fail a build.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::error::{BaselineFault, Error, Result};
use super::files::{self, Readers};
use crate::model::{Finding, Report};
use crate::text::printable;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Baseline {
    #[serde(rename = "iamdx_baseline")]
    version: u32,
    findings: Vec<Entry>,
}

/// Only the fingerprint is matched. The rest is for whoever reviews the file.
#[derive(Serialize, Deserialize)]
struct Entry {
    fingerprint: String,
    rule: String,
    summary: String,
}

impl Baseline {
    pub fn of(findings: &[Finding]) -> Self {
        let mut baseline = Self {
            version: VERSION,
            findings: Vec::new(),
        };
        baseline.add(findings);
        baseline
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path).map_err(|fault| Error::Baseline {
            path: path.into(),
            fault,
        })
    }

    fn parse(path: &Path) -> std::result::Result<Self, BaselineFault> {
        let json: serde_json::Value = serde_json::from_str(&files::read_text(path)?)?;
        let found = &json["iamdx_baseline"];
        if !found.is_null() && *found != VERSION {
            return Err(BaselineFault::Version {
                found: found.clone(),
                known: VERSION,
            });
        }
        Ok(serde_json::from_value(json)?)
    }

    /// Adds one finding to the file, which need not exist yet.
    pub fn extend_file(path: &Path, finding: &Finding) -> Result<()> {
        let mut baseline = if path.exists() {
            Self::read(path)?
        } else {
            Self::of(&[])
        };
        baseline.add(std::slice::from_ref(finding));
        baseline.write(path)
    }

    fn add(&mut self, findings: &[Finding]) {
        self.findings.extend(findings.iter().map(|finding| Entry {
            fingerprint: finding.fingerprint.clone(),
            rule: finding.rule.clone(),
            summary: finding.summary.clone(),
        }));
        self.findings.sort_by(|one, other| {
            (&one.rule, &one.fingerprint).cmp(&(&other.rule, &other.fingerprint))
        });
        self.findings
            .dedup_by(|one, other| one.fingerprint == other.fingerprint);
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self).expect("a baseline has only text for keys");
        files::write(path, (json + "\n").as_bytes(), Readers::Usual)
    }

    pub fn apply(&self, report: &mut Report) {
        let found: HashSet<_> = report
            .findings
            .iter()
            .map(|finding| &finding.fingerprint)
            .collect();
        let stale = self
            .findings
            .iter()
            .filter(|entry| !found.contains(&entry.fingerprint));
        report.suppressed.stale_baseline = stale.map(Entry::line).collect();

        let known: HashSet<_> = self
            .findings
            .iter()
            .map(|entry| &entry.fingerprint)
            .collect();
        let before = report.findings.len();
        report
            .findings
            .retain(|finding| !known.contains(&finding.fingerprint));
        report.suppressed.by_baseline = (before - report.findings.len()) as u64;
    }
}

impl Entry {
    fn line(&self) -> String {
        printable(&format!(
            "{} {}: {}",
            self.fingerprint, self.rule, self.summary
        ))
        .into_owned()
    }
}
