//! `iamdx tui`: gives the interface its data and does what it asks.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};

use super::args::TuiArgs;
use super::baseline::Baseline;
use super::config::Config;
use super::output::{self, Readers};
use super::scan::{self, Loaded};
use super::{Exit, explain};
use crate::diagnose::{Filter, RuleSet, World};
use crate::model::{Activity, Finding, Occurrence, Report};
use crate::remote;
use crate::report::{Redactor, markdown};
use crate::trail::{self, Progress};
use crate::tui::{self, Workbench};

struct Session {
    args: TuiArgs,
    config: Config,
    rules: RuleSet,
    filter: Filter,
    baseline_path: PathBuf,
    baseline: Mutex<Option<Baseline>>,
    progress: Progress,
    loaded: OnceLock<Result<Loaded>>,
}

pub(super) fn run(args: TuiArgs, config: Config) -> Result<Exit> {
    let has_terminal = std::io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    ensure!(
        has_terminal,
        "the TUI needs a terminal; use `iamdx scan` with the same inputs instead"
    );
    args.inputs.check(&config)?;
    let rules = config.rules(&args.inputs.evidence.rules)?;
    let filter = args.inputs.evidence.filter(&config, &rules)?;
    let given = args.baseline.clone().or(config.defaults.baseline.clone());
    let baseline = Mutex::new(
        given
            .as_deref()
            .filter(|path| path.exists())
            .map(Baseline::read)
            .transpose()?,
    );
    let baseline_path = given.unwrap_or("iamdx-baseline.json".into());
    let session = Arc::new(Session {
        args,
        config,
        rules,
        filter,
        baseline_path,
        baseline,
        progress: Progress::default(),
        loaded: OnceLock::new(),
    });

    remote::leave_signals_to_caller();
    let result = tui::run(Arc::clone(&session) as Arc<dyn Workbench>);
    remote::cancel_query();
    result.context("the terminal failed")?;
    match session.loaded.get() {
        Some(Err(error)) => Err(error.downcast_ref::<remote::RemoteError>().map_or_else(
            || anyhow::anyhow!("{error:#}"),
            |remote| remote.clone().into(),
        )),
        _ => Ok(Exit::Clean),
    }
}

impl Session {
    fn loaded(&self) -> Result<&Loaded, String> {
        let loaded = self
            .loaded
            .get_or_init(|| scan::load(&self.args.inputs, &self.config, true, &self.progress));
        loaded.as_ref().map_err(|error| format!("{error:#}"))
    }
}

impl Workbench for Session {
    fn progress(&self) -> (f64, String) {
        (self.progress.fraction(), self.progress.describe())
    }

    fn scan(&self) -> Result<Report, String> {
        let loaded = self.loaded()?;
        let mut report = loaded.scan(&self.rules, &self.filter);
        self.config.apply(&mut report);
        self.baseline
            .lock()
            .iter()
            .flat_map(|baseline| baseline.iter())
            .for_each(|baseline| baseline.apply(&mut report));
        report.coverage.notes.extend(loaded.remarks.iter().cloned());
        Ok(report)
    }

    fn explain(&self, text: &str) -> Report {
        let nothing = Loaded::default();
        let loaded = self.loaded().unwrap_or(&nothing);
        explain::report_on(
            &self.rules,
            &World::new(&loaded.history, &loaded.snapshot),
            &crate::paste::parse(text),
            &Filter::default(),
        )
    }

    fn record(&self, occurrence: Occurrence) -> Result<serde_json::Value, String> {
        trail::record_of(&self.loaded()?.sources, occurrence)
    }

    fn activity(&self, occurrence: Occurrence) -> Result<Vec<Activity>, String> {
        trail::activity_around(&self.loaded()?.sources, occurrence)
    }

    fn write_ticket(&self, finding: &Finding) -> Result<String, String> {
        let path = PathBuf::from(format!(
            "iamdx-{}-{}.md",
            finding.rule,
            &finding.fingerprint[..8]
        ));
        let report = Report::new(vec![finding.clone()], Vec::new(), Default::default());
        let report = if self.config.defaults.redact {
            Redactor::default().redact(report)
        } else {
            report
        };
        let text: String = report.findings.iter().map(markdown::finding).collect();
        output::write_file(&path, text.as_bytes(), Readers::Usual)
            .map(|()| format!("Wrote {}", path.display()))
            .map_err(|error| format!("{error:#}"))
    }

    fn add_to_baseline(&self, finding: &Finding) -> Result<String, String> {
        // Held so that two quick presses do not both start from the old file.
        let _one_at_a_time = self.baseline.lock();
        let add = || {
            let mut baseline = if self.baseline_path.exists() {
                Baseline::read(&self.baseline_path)?
            } else {
                Baseline::empty()
            };
            baseline.add([finding]);
            baseline.write(&self.baseline_path)
        };
        add()
            .map(|()| {
                format!(
                    "Added to {0}; --baseline {0} silences it",
                    self.baseline_path.display()
                )
            })
            .map_err(|error| format!("{error:#}"))
    }
}
