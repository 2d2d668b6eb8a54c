//! `iamdx explain`.

use std::io::{IsTerminal, stdin};
use std::path::Path;

use anyhow::{Result, ensure};

use super::args::ExplainArgs;
use super::exit::Exit;
use super::output;
use super::publish::Publisher;
use crate::engine::files::is_standard_stream;
use crate::engine::{Config, Engine, FailOn, Pasted};

/// Enough to end one error before the next begins.
const BETWEEN_ERRORS: &str = "\n\n\n";

pub(super) fn run(args: &ExplainArgs, config: Config) -> Result<Exit> {
    let publisher = Publisher::new(&args.report, &config, FailOn::Never)?;
    let sources = args.evidence.sources(&args.logs, &config);
    let engine = Engine::new(config, &args.evidence.rules)?;
    let filter = engine.filter(args.evidence.selection())?;
    let pasted = pasted(args)?;
    ensure!(
        !pasted.text.trim().is_empty(),
        "{}: there is no text to explain; give the error as an argument, with --file, or on \
         standard input",
        pasted.name
    );
    let mut report =
        output::with_progress(|progress| engine.explain(&pasted, &sources, &filter, progress))?;
    publisher.write_baseline(|| report.clone())?;
    if let Some(baseline) = publisher.baseline() {
        baseline.apply_to_paste(&mut report);
    }
    // The process is about to end, and freeing the compiled rules only delays that.
    std::mem::forget(engine);
    publisher.publish(report)
}

fn pasted(args: &ExplainArgs) -> Result<Pasted> {
    let words = if args.text == ["-"] {
        &[]
    } else {
        args.text.as_slice()
    };
    // Words that the shell split belong together; whole errors given one after another do not.
    let are_whole = words.iter().all(|text| text.contains(' '));
    let text = words.join(if are_whole { BETWEEN_ERRORS } else { " " });
    let path = match (&args.file, words) {
        (Some(path), _) => path,
        (None, []) => Path::new("-"),
        (None, words) => {
            if let [only] = words {
                ensure!(
                    !Path::new(only).is_file(),
                    "{only} is a file; to read it, use --file {only}"
                );
            }
            return Ok(Pasted {
                name: "arguments".into(),
                text,
                note: None,
            });
        }
    };
    if is_standard_stream(path) {
        prepare_standard_input(args)?;
    }
    let mut pasted = Pasted::read(path)?;
    if !text.is_empty() {
        pasted.text.extend([BETWEEN_ERRORS, &text]);
    }
    Ok(pasted)
}

fn prepare_standard_input(args: &ExplainArgs) -> Result<()> {
    let mut evidence = args.logs.iter().chain(&args.evidence.iam);
    ensure!(
        !evidence.any(|path| is_standard_stream(path)),
        "standard input cannot hold both the error and its evidence"
    );
    if stdin().is_terminal() {
        let keys = if cfg!(windows) {
            "Ctrl-Z and Enter"
        } else {
            "Ctrl-D"
        };
        output::tell(&format!(
            "Paste the error, then press {keys} on an empty line."
        ));
    }
    Ok(())
}
