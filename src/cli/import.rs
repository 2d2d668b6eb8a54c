//! `iamdx import`.

use anyhow::Result;

use super::args::ImportArgs;
use super::exit::Exit;
use super::output;
use crate::engine::{self, Sources};
use crate::text::counted;

pub(super) fn run(args: &ImportArgs) -> Result<Exit> {
    let sources = Sources {
        logs: args.sources.clone(),
        span: args.span.span(),
        aws: args.aws.access(),
        ..Sources::default()
    };
    let imported =
        output::with_progress(|progress| engine::import(&sources, &args.store, progress))?;
    let coverage = &imported.coverage;
    for file in &coverage.skipped {
        output::warn(&file.line());
    }
    for note in &coverage.notes {
        output::note(note);
    }
    let mut passed_over = format!(
        "{} already in the store",
        counted(imported.already_there, "file")
    );
    if !coverage.ignored.is_empty() {
        passed_over += &format!(
            ", and {} without records",
            counted(coverage.ignored.len(), "file")
        );
    }
    output::tell(&format!(
        "Imported {} from {}. Passed over {passed_over}.",
        counted(coverage.records, "record"),
        counted(coverage.files, "file")
    ));
    Ok(if coverage.skipped.is_empty() {
        Exit::Clean
    } else {
        Exit::Partial
    })
}
