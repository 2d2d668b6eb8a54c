//! Findings that are known, and should not fail a build.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::output::{Readers, write_file};
use crate::text::{decode, printable};
use crate::model::{Finding, Report};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Baseline {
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
    pub fn empty() -> Self {
        Self {
            version: VERSION,
            findings: Vec::new(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let json: serde_json::Value = serde_json::from_str(&decode(&std::fs::read(path)?))?;
            let version = &json["iamdx_baseline"];
            ensure!(
                version.is_null() || *version == VERSION,
                "it has version {version}, and this iamdx reads {VERSION}; upgrade iamdx"
            );
            Ok(serde_json::from_value(json)?)
        };
        read().with_context(|| {
            format!(
                "cannot read the baseline {} (--write-baseline makes one)",
                path.display()
            )
        })
    }

    pub fn add<'f>(&mut self, findings: impl IntoIterator<Item = &'f Finding>) {
        let entry = |finding: &Finding| Entry {
            fingerprint: finding.fingerprint.clone(),
            rule: finding.rule.clone(),
            summary: finding.summary.clone(),
        };
        self.findings.extend(findings.into_iter().map(entry));
        self.findings.sort_by(|one, other| {
            (&one.rule, &one.fingerprint).cmp(&(&other.rule, &other.fingerprint))
        });
        self.findings
            .dedup_by(|one, other| one.fingerprint == other.fingerprint);
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_file(
            path,
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
            Readers::Usual,
        )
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
        report.suppressed.stale_baseline = stale
            .map(|entry| {
                printable(&format!(
                    "{} {}: {}",
                    entry.fingerprint, entry.rule, entry.summary
                ))
                .into_owned()
            })
            .collect();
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
