//! Findings that are known, and should not fail a build.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::error::{BaselineFault, Error, Result};
use super::files::{self, Readers};
use crate::diagnose::{KnownFinding, Silence};
use crate::model::{Finding, KnownCall, Report};
use crate::text::printable;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Baseline {
    #[serde(rename = "iamdx_baseline")]
    version: u32,
    findings: Vec<Entry>,
}

/// The rule and the summary are for whoever reviews the file.
#[derive(Serialize, Deserialize)]
struct Entry {
    fingerprint: String,
    rule: String,
    summary: String,
    /// Without any, the entry covers every failure of its fingerprint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    calls: Vec<KnownCall>,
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
            calls: finding.calls.clone(),
        }));
        self.findings.sort_by(|one, other| {
            (&one.rule, &one.fingerprint).cmp(&(&other.rule, &other.fingerprint))
        });
        self.findings.dedup_by(|added, kept| {
            let is_same = added.fingerprint == kept.fingerprint;
            if is_same && !kept.calls.is_empty() {
                kept.calls.append(&mut added.calls);
                kept.calls.sort();
                kept.calls.dedup();
            }
            is_same
        });
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self).expect("a baseline has only text for keys");
        files::write(path, (json + "\n").as_bytes(), Readers::Usual)
    }

    /// By fingerprint.
    pub(super) fn known(&self) -> BTreeMap<String, KnownFinding> {
        let entries = self.findings.iter().map(|entry| {
            let known = KnownFinding {
                calls: entry.calls.clone(),
                description: entry.line(),
            };
            (entry.fingerprint.clone(), known)
        });
        entries.collect()
    }

    /// A scan takes its baseline along instead, to hold it against each failure.
    pub fn apply_to_paste(&self, report: &mut Report) {
        Silence {
            baseline: self.known(),
            ..Silence::default()
        }
        .apply_to(report);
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
