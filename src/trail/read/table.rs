//! CSV from the console, Athena and Logs Insights. Columns are matched by their headers, `row`
//! makes JSON of each row, and `envelope` reads that as it does any record.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Read};

use super::envelope;
use super::fault::Fault;
use super::limits::MAX_RECORD_BYTES;
use super::row::{account_id, column_name, row_to_json};
use super::tally::Tally;

/// The header is among this many first lines.
const MAX_HEADER_LINES: usize = 40;
const SEPARATORS: [u8; 4] = *b",;\t|";

const NO_MESSAGES_NOTE: &str = "A CSV has no error messages, request parameters or caller ARNs, \
    so most causes cannot be told apart. \
    Choose \"Download as JSON\" in Event history, or use --live.";
const ROUNDED_IDS_NOTE: &str = "A spreadsheet has rounded the account ids in a CSV, \
    so they count as unknown. Use the file as it was downloaded.";

pub(super) struct Header {
    /// The bytes of a title that come before it.
    pub offset: usize,
    pub separator: u8,
}

/// `None` unless these first bytes are a table's.
pub(super) fn find_header(start: &[u8]) -> Option<Header> {
    let mut offset = 0;
    let lines = start.split_inclusive(|&byte| byte == b'\n' || byte == b'\r');
    for line in lines.take(MAX_HEADER_LINES) {
        let text = String::from_utf8_lossy(line);
        if text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        for separator in SEPARATORS {
            if is_header(&text, char::from(separator)) {
                return Some(Header { offset, separator });
            }
        }
        offset += line.len();
    }
    None
}

fn is_header(line: &str, separator: char) -> bool {
    line.contains(separator)
        && line.split(separator).map(column_name).any(|column| {
            column == "eventname" || column == "eventsource" || holds_whole_records(&column)
        })
}

fn holds_whole_records(column: &str) -> bool {
    matches!(column, "message" | "cloudtrailevent")
}

/// Stops a row that never ends.
struct RowLimit<'r> {
    reader: &'r mut dyn Read,
    /// Shared with the loop over the rows, which resets it.
    row_bytes: &'r Cell<usize>,
}

impl Read for RowLimit<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.row_bytes.set(self.row_bytes.get() + count);
        if self.row_bytes.get() > MAX_RECORD_BYTES {
            Err(io::Error::other(Fault::TooLarge))
        } else {
            Ok(count)
        }
    }
}

/// The reader starts at the header.
pub(super) fn read(reader: &mut dyn Read, separator: u8, tally: &mut Tally<'_>) {
    if let Err(fault) = read_rows(reader, separator, tally) {
        tally.fault(fault);
    }
}

/// Fails with a fault after which no row can be read.
fn read_rows(reader: &mut dyn Read, separator: u8, tally: &mut Tally<'_>) -> Result<(), Fault> {
    let row_bytes = Cell::new(0);
    let table = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(RowLimit {
            reader,
            row_bytes: &row_bytes,
        });
    let mut columns: Vec<String> = Vec::new();
    for row in table.into_byte_records() {
        let row = row.map_err(Fault::Csv)?;
        let cells: Vec<_> = row
            .iter()
            .map(|cell| String::from_utf8_lossy(cell.trim_ascii()))
            .collect();
        // Text from a chat keeps its code fence.
        if cells.iter().all(|cell| cell.is_empty() || cell == "```") {
            continue;
        }
        row_bytes.set(0);
        if columns.is_empty() {
            columns = cells.iter().map(|cell| column_name(cell)).collect();
            check_columns(&columns, tally)?;
        } else {
            let line = row.position().map_or(0, csv::Position::line);
            read_row(&columns, &cells, line, tally);
        }
    }
    Ok(())
}

fn check_columns(columns: &[String], tally: &mut Tally<'_>) -> Result<(), Fault> {
    let has_name = has_column(columns, "eventname");
    let has_source = has_column(columns, "eventsource");
    tally.recognised = has_name || has_source;
    if has_source && !has_name {
        return Err(Fault::NoNameColumn);
    }
    if has_name && !has_column(columns, "errorcode") {
        return Err(Fault::NoErrorColumn);
    }
    if has_name && !has_column(columns, "errormessage") {
        tally.note(NO_MESSAGES_NOTE);
    }
    Ok(())
}

fn has_column(columns: &[String], wanted: &str) -> bool {
    columns.iter().any(|column| column == wanted)
}

fn read_row(columns: &[String], cells: &[Cow<'_, str>], line: u64, tally: &mut Tally<'_>) {
    let whole_record = by_column(columns, cells)
        .find(|(column, cell)| holds_whole_records(column) && cell.starts_with('{'));
    if let Some((_, record)) = whole_record {
        envelope::read_embedded(record, tally, 1);
        return;
    }
    if repeats_header(columns, cells) {
        return;
    }
    if is_uneven(columns, cells) {
        tally.fault(Fault::UnevenRow {
            line,
            cells: cells.len(),
            columns: columns.len(),
        });
        return;
    }
    let has_rounded_id = by_column(columns, cells)
        .any(|(column, cell)| column == "recipientaccountid" && account_id(cell).is_none());
    if has_rounded_id {
        tally.note(ROUNDED_IDS_NOTE);
    }
    envelope::read_embedded(&row_to_json(by_column(columns, cells)), tally, 1);
}

/// Each cell after the name of its column.
fn by_column<'a>(
    columns: &'a [String],
    cells: &'a [Cow<'a, str>],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let cells = cells.iter().map(|cell| &**cell);
    columns.iter().map(String::as_str).zip(cells)
}

/// Pages that were joined repeat the header.
fn repeats_header(columns: &[String], cells: &[Cow<'_, str>]) -> bool {
    cells.len() == columns.len()
        && by_column(columns, cells).all(|(column, cell)| column_name(cell) == column)
}

/// A column without a name may lack its cell, and an empty cell may lack its column.
fn is_uneven(columns: &[String], cells: &[Cow<'_, str>]) -> bool {
    let mut without_cell = columns.iter().skip(cells.len());
    let mut without_column = cells.iter().skip(columns.len());
    without_cell.any(|column| !column.is_empty()) || without_column.any(|cell| !cell.is_empty())
}
