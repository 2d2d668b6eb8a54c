//! `iamdx import`.

use anyhow::{Context, Result};

use super::args::ImportArgs;
use super::gather::{self, LazyAws};
use super::{Exit, output};
use crate::text::counted;
use crate::trail::store;

pub(super) fn run(args: &ImportArgs) -> Result<Exit> {
    let imported = output::with_progress(|progress| {
        let inputs = gather::sources(
            &args.sources,
            &args.span.scope()?,
            &LazyAws::new(&args.aws),
            progress,
        )?;
        store::import(&inputs, &args.store, progress)
            .with_context(|| format!("cannot import into {}", args.store.display()))
    })?;
    let coverage = &imported.coverage;
    if coverage.records == 0 && imported.already_there == 0 {
        return Err(gather::nothing_read(coverage));
    }
    coverage.skipped.iter().for_each(|skipped| {
        output::tell("warning", &format!("{}: {}", skipped.path, skipped.reason))
    });
    coverage
        .notes
        .iter()
        .for_each(|note| output::tell("note", note));
    let ignored = if coverage.ignored.is_empty() {
        String::new()
    } else {
        format!(
            ", and {} without records",
            counted(coverage.ignored.len(), "file")
        )
    };
    let known = counted(imported.already_there, "file");
    output::tell(
        "",
        &format!(
            "Imported {} from {}. Passed over {known} already in the store{ignored}.",
            counted(coverage.records, "record"),
            counted(coverage.files, "file")
        ),
    );
    Ok(if coverage.skipped.is_empty() {
        Exit::Clean
    } else {
        Exit::Partial
    })
}
