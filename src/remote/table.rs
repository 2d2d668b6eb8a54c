//! A CloudTrail table behind a SQL engine as a source.

use std::io::Write;

use super::error::{Remote, RemoteError};
use super::sql::{self, Columns, Partitions};
use crate::trail::{Inputs, Progress, Scope, Source};

pub(crate) struct Answer {
    /// Names and types.
    pub columns: Vec<(String, String)>,
    pub bytes_scanned: u64,
}

pub(crate) trait Engine {
    /// Runs a query to its end, giving each row of text as it comes.
    fn run(
        &self,
        sql: &str,
        progress: &Progress,
        row: &mut dyn FnMut(&[Option<&str>]),
    ) -> Remote<Answer>;
}

pub(super) fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

fn columns_of(engine: &dyn Engine, table: &str, progress: &Progress) -> Remote<Columns> {
    let answer = engine.run(
        &format!("SELECT * FROM {} LIMIT 0", sql::table_name(table)),
        progress,
        &mut |_| {},
    )?;
    Ok(Columns(
        answer
            .columns
            .into_iter()
            .map(|(name, kind)| (name.to_ascii_lowercase(), kind.to_ascii_lowercase()))
            .collect(),
    ))
}

/// The query for AWS's documented table with these partitions. Needs no engine.
pub(crate) fn query_for(table: &str, partitions: Partitions, scope: &Scope) -> Remote<String> {
    sql::query(table, &Columns::documented(partitions), scope)
        .map_err(|cause| RemoteError::new("", cause))
}

impl dyn Engine + '_ {
    /// The query for the table as it is, and whether the table is partitioned by date.
    pub fn plan(&self, table: &str, scope: &Scope, progress: &Progress) -> Remote<(String, bool)> {
        let columns = columns_of(self, table, progress)?;
        Ok((
            sql::query(table, &columns, scope).map_err(|cause| RemoteError::new("", cause))?,
            columns.is_partitioned(),
        ))
    }
}

/// Adds the query's result as a source. Gives the bytes scanned, in words.
pub(crate) fn read_table(
    engine: &dyn Engine,
    table: &str,
    query: &str,
    progress: &Progress,
    inputs: &mut Inputs,
) -> Remote<String> {
    let mut lines = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let (mut in_table, mut returned) = (0, 0);
    let answer = engine.run(query, progress, &mut |row| {
        for record in row.iter().take(2).flatten() {
            writeln!(lines, "{record}").expect("writing to memory does not fail");
            returned += 1;
        }
        in_table += row
            .get(2)
            .copied()
            .flatten()
            .and_then(|count| count.parse::<u64>().ok())
            .unwrap_or(0);
    })?;
    inputs.sources.push(Source::bytes(
        table,
        lines.finish().expect("writing to memory does not fail"),
    ));
    inputs.summarised_records += in_table.saturating_sub(returned);
    Ok(size(answer.bytes_scanned))
}
