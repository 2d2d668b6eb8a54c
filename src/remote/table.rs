//! A CloudTrail table behind a SQL engine as a source. `sql` writes the query, and `athena` or
//! `trino` runs it.

use std::io::Write;

use flate2::write::GzEncoder;

use super::error::{Remote, RemoteError};
use super::sql::{self, Columns, Partitions};
use crate::trail::{Inputs, Progress, Scope, Source};

/// A row of the query starts with a first and a last record. The count of records comes next.
const RECORDS_PER_ROW: usize = 2;

pub(crate) struct Query {
    pub sql: String,
    /// Whether the table is partitioned by date.
    pub is_partitioned: bool,
}

pub(crate) struct Column {
    pub name: String,
    pub sql_type: String,
}

pub(crate) struct Answer {
    pub columns: Vec<Column>,
    pub bytes_scanned: u64,
}

pub(crate) trait SqlEngine {
    /// Runs a query to its end, giving each row of text as it comes.
    fn run(
        &self,
        sql: &str,
        progress: &Progress,
        on_row: &mut dyn FnMut(&[Option<&str>]),
    ) -> Remote<Answer>;

    /// The query for the table as it is.
    fn plan(&self, table: &str, scope: &Scope, progress: &Progress) -> Remote<Query> {
        let probe = format!("SELECT * FROM {} LIMIT 0", sql::table_name(table));
        let answer = self.run(&probe, progress, &mut |_| {})?;
        let columns = in_lower_case(&answer.columns);
        Ok(Query {
            sql: sql::query(table, &columns, scope).map_err(RemoteError::without_call)?,
            is_partitioned: columns.is_partitioned(),
        })
    }
}

fn in_lower_case(columns: &[Column]) -> Columns {
    let pairs = columns.iter().map(|column| {
        let name = column.name.to_ascii_lowercase();
        (name, column.sql_type.to_ascii_lowercase())
    });
    Columns(pairs.collect())
}

/// The query for AWS's documented table with these partitions. Needs no engine.
pub(crate) fn query_for(table: &str, partitions: Partitions, scope: &Scope) -> Remote<Query> {
    let columns = Columns::documented(partitions);
    Ok(Query {
        sql: sql::query(table, &columns, scope).map_err(RemoteError::without_call)?,
        is_partitioned: partitions != Partitions::None,
    })
}

/// Adds the query's result as a source. Gives the bytes scanned, in words.
pub(crate) fn read_table(
    engine: &dyn SqlEngine,
    table: &str,
    query: &str,
    progress: &Progress,
    inputs: &mut Inputs,
) -> Remote<String> {
    let mut lines = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut records_in_table: u64 = 0;
    let mut records_returned: u64 = 0;
    let answer = engine.run(query, progress, &mut |row| {
        for record in row.iter().take(RECORDS_PER_ROW).flatten() {
            writeln!(lines, "{record}").expect("writing to memory does not fail");
            records_returned += 1;
        }
        if let Some(Some(count)) = row.get(RECORDS_PER_ROW) {
            records_in_table += count.parse::<u64>().unwrap_or(0);
        }
    })?;
    let gzipped = lines.finish().expect("writing to memory does not fail");
    inputs.sources.push(Source::bytes(table, gzipped));
    inputs.summarised_records += records_in_table.saturating_sub(records_returned);
    Ok(size_in_words(answer.bytes_scanned))
}

pub(super) fn size_in_words(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}
