//! From a report to its files and the exit status.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Exit;
use super::args::{FailOn, ReportArgs};
use super::baseline::Baseline;
use super::config::Config;
use super::output::{self, Readers};
use crate::model::{Report, Severity};
use crate::report::{self, Format, Redactor, text::Layout};

/// The options of a report, checked before any work is done.
pub(super) struct Publisher<'p> {
    args: &'p ReportArgs,
    config: &'p Config,
    /// `None` is standard output.
    targets: Vec<(Format, Option<&'p Path>)>,
    baseline: Option<Baseline>,
    fail_on: FailOn,
}

fn format_of(path: &Path) -> Option<Format> {
    Some(
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Format::Json,
            "md" => Format::Markdown,
            "sarif" => Format::Sarif,
            "xml" => Format::Junit,
            "html" | "htm" => Format::Html,
            _ => return None,
        },
    )
}

impl<'p> Publisher<'p> {
    pub fn new(args: &'p ReportArgs, config: &'p Config, fail_on: FailOn) -> Result<Self> {
        let target = |index: usize| {
            let path = args
                .output
                .get(index)
                .map(PathBuf::as_path)
                .filter(|path| *path != Path::new("-"));
            (
                args.format
                    .get(index)
                    .copied()
                    .or(path.and_then(format_of))
                    .or(config.defaults.format)
                    .unwrap_or(Format::Text),
                path,
            )
        };
        let targets: Vec<_> = (0..args.format.len().max(args.output.len()).max(1))
            .map(target)
            .collect();
        let is_shared = |(index, (_, path)): (usize, &(Format, Option<&Path>))| {
            targets[..index].iter().any(|(_, other)| other == path)
        };
        ensure!(
            !targets.iter().enumerate().any(is_shared),
            "two formats would go to one place; give each --format an --output of its own"
        );
        targets
            .iter()
            .filter_map(|(_, path)| *path)
            .chain(args.write_baseline.as_deref())
            .try_for_each(output::check_writable)?;
        // A baseline that this run is to make cannot be there yet.
        let is_new = |path: &&PathBuf| !path.exists() && args.write_baseline.is_some();
        let baseline = args
            .baseline
            .as_ref()
            .or(config.defaults.baseline.as_ref())
            .filter(|path| !is_new(path))
            .map(|path| Baseline::read(path))
            .transpose()?;
        Ok(Self {
            args,
            config,
            targets,
            baseline,
            fail_on: args.fail_on.or(config.defaults.fail_on).unwrap_or(fail_on),
        })
    }

    pub fn publish(&self, mut report: Report) -> Result<Exit> {
        let redacted = |report| {
            if self.args.redact || self.config.defaults.redact {
                Redactor::default().redact(report)
            } else {
                report
            }
        };
        self.config.apply(&mut report);
        if let Some(path) = &self.args.write_baseline {
            let mut baseline = Baseline::empty();
            baseline.add(&redacted(report.clone()).findings);
            baseline.write(path)?;
        }
        self.baseline
            .iter()
            .for_each(|baseline| baseline.apply(&mut report));
        let report = redacted(report);

        for &(format, path) in &self.targets {
            let layout = Layout {
                width: if path.is_some() { 100 } else { output::width() },
                full: self.args.full || path.is_some(),
            };
            let text = report::render(&report, format, layout);
            match (format, path) {
                (Format::Text, Some(path)) => output::write_file(
                    path,
                    anstream::adapter::strip_str(&text).to_string().as_bytes(),
                    Readers::Usual,
                ),
                (_, Some(path)) => output::write_file(path, text.as_bytes(), Readers::Usual),
                (Format::Text, None) => output::print_styled(&text),
                (_, None) => output::print(text.as_bytes()),
            }?;
        }
        let is_on_screen = self.targets.contains(&(Format::Text, None))
            && std::io::IsTerminal::is_terminal(&std::io::stdout());
        for skipped in report
            .coverage
            .skipped
            .iter()
            .take(if is_on_screen { 0 } else { 20 })
        {
            output::tell("warning", &format!("{}: {}", skipped.path, skipped.reason));
        }

        let threshold = match self.fail_on {
            FailOn::Error => Some(Severity::Error),
            FailOn::Warning => Some(Severity::Warning),
            FailOn::Note => Some(Severity::Note),
            FailOn::Never => None,
        };
        // The process is about to end, and freeing a large report piece by piece only delays that.
        let report = std::mem::ManuallyDrop::new(report);
        Ok(match threshold {
            _ if !report.coverage.skipped.is_empty() => Exit::Partial,
            Some(threshold)
                if report
                    .findings
                    .iter()
                    .any(|finding| finding.severity >= threshold) =>
            {
                Exit::Found
            }
            _ => Exit::Clean,
        })
    }
}
