//! The one query that Athena or Trino runs. It reads the table once, and returns failures and identity changes whole,
//! and of the successes only those that a diagnosis would keep.

use crate::model::Time;
use crate::trail::{CHANGE_OPERATIONS, Scope};

const NEEDED: [&str; 9] = [
    "useridentity",
    "eventtime",
    "eventsource",
    "eventname",
    "awsregion",
    "errorcode",
    "errormessage",
    "requestparameters",
    "eventid",
];
const OPTIONAL: [&str; 10] = [
    "sourceipaddress",
    "useragent",
    "requestid",
    "readonly",
    "resources",
    "recipientaccountid",
    "sharedeventid",
    "vpcendpointid",
    "tlsdetails",
    "addendum",
];
/// Parameters that may name a resource: a superset of those that the local reader takes.
const NAMING: &str = r#"(?i)"[a-z0-9_-]*(name|id|arn|url|identifier|role|cluster|service|key|profile)"\s*:\s*"[^"]*""#;
const KEY_ARN: &str = r"arn:[a-z-]+:kms:[A-Za-z0-9:/_-]+\*?";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Partitions {
    /// Columns year, month and day
    Ymd,
    /// A projected column timestamp, as 2026/03/09
    Timestamp,
    None,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{table} has no column {column}; it must be a CloudTrail table as AWS documents it, \
     with a row for each event"
)]
pub(super) struct MissingColumn {
    table: String,
    column: &'static str,
}

/// Names in lower case, with their types.
pub(super) struct Columns(pub Vec<(String, String)>);

impl Columns {
    /// AWS's documented table, for when the engine cannot be asked.
    pub fn documented(partitions: Partitions) -> Self {
        let own: &[_] = match partitions {
            Partitions::Ymd => &["region", "year", "month", "day"],
            Partitions::Timestamp => &["timestamp"],
            Partitions::None => &[],
        };
        let names = NEEDED
            .iter()
            .chain(&OPTIONAL[..8])
            .chain(&["responseelements"])
            .chain(own);
        Self(
            names
                .map(|&name| {
                    (
                        name.into(),
                        if matches!(name, "useridentity" | "resources") {
                            "row"
                        } else {
                            "varchar"
                        }
                        .into(),
                    )
                })
                .collect(),
        )
    }

    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    /// The column as text, which is JSON for a struct or an array.
    fn text(&self, name: &str) -> String {
        match self.0.iter().find(|(own, _)| own == name) {
            None => "CAST(NULL AS varchar)".into(),
            Some((_, kind)) if kind.starts_with("varchar") || kind == "string" => identifier(name),
            Some((_, kind))
                if ["row", "array", "map", "json"]
                    .iter()
                    .any(|nested| kind.starts_with(nested)) =>
            {
                format!("json_format(CAST({} AS JSON))", identifier(name))
            }
            Some(_) => format!("CAST({} AS varchar)", identifier(name)),
        }
    }

    pub fn is_partitioned(&self) -> bool {
        self.has("timestamp") || ["year", "month", "day"].iter().all(|name| self.has(name))
    }

    fn predicates(&self, scope: &Scope) -> Vec<String> {
        let mut predicates = Vec::new();
        let padded = |name| format!("lpad({}, 2, '0')", self.text(name));
        let (day, form) = match () {
            () if self.has("timestamp") => (
                format!("replace({}, '-', '/')", self.text("timestamp")),
                "%Y/%m/%d",
            ),
            () if self.is_partitioned() => (
                format!(
                    "concat({}, '/', {}, '/', {})",
                    self.text("year"),
                    padded("month"),
                    padded("day")
                ),
                "%Y/%m/%d",
            ),
            () => (
                format!("substr({}, 1, 10)", self.text("eventtime")),
                "%Y-%m-%d",
            ),
        };
        // Partition projection prunes only on a plain comparison.
        let is_projected = self
            .0
            .iter()
            .any(|(name, kind)| name == "timestamp" && kind.starts_with("varchar"));
        let day = if is_projected {
            identifier("timestamp")
        } else {
            day
        };
        let mut bound = |operator: &str, time: Option<Time>| {
            predicates.extend(
                time.map(|time| format!("{day} {operator} {}", literal(&time.format(form)))),
            )
        };
        bound(">=", scope.from);
        bound("<=", scope.to);
        for (names, values) in [
            (
                &["account", "accountid", "account_id", "recipientaccountid"][..],
                &scope.accounts,
            ),
            (&["region", "awsregion"], &scope.regions),
        ] {
            let column = names
                .iter()
                .find(|name| self.has(name))
                .filter(|_| !values.is_empty());
            predicates.extend(column.map(|name| {
                format!(
                    "{} IN ({})",
                    self.text(name),
                    values
                        .iter()
                        .map(|value| literal(value))
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }));
        }
        predicates
    }
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(super) fn table_name(table: &str) -> String {
    table
        .split('.')
        .map(|part| {
            identifier(
                part.strip_prefix('"')
                    .and_then(|part| part.strip_suffix('"'))
                    .unwrap_or(part),
            )
        })
        .collect::<Vec<_>>()
        .join(".")
}

/// Each row has a first record, a last one if it differs, and once for each kind of call the number of its records.
pub(super) fn query(
    table: &str,
    columns: &Columns,
    scope: &Scope,
) -> Result<String, MissingColumn> {
    if let Some(missing) = NEEDED.iter().find(|name| !columns.has(name)) {
        return Err(MissingColumn {
            table: table.into(),
            column: missing,
        });
    }
    let kept: Vec<_> = NEEDED
        .iter()
        .chain(&OPTIONAL)
        .chain(&["responseelements"])
        .collect();
    let selected: Vec<_> = kept
        .iter()
        .map(|name| format!("{} AS {}", columns.text(name), identifier(name)))
        .collect();
    // Successful AssumeRole calls carry session tokens in their responses, and those must stay in the table.
    let response = format!(
        "CASE WHEN whole THEN responseelements ELSE json_format(CAST(MAP(ARRAY['provider', 'keys'], ARRAY[provider, \
         array_join(regexp_extract_all(responseelements, {}), ' ')]) AS JSON)) END",
        literal(KEY_ARN)
    );
    let values: Vec<_> = kept
        .iter()
        .map(|&&name| {
            if name == "responseelements" {
                response.clone()
            } else {
                identifier(name)
            }
        })
        .collect();
    let predicates = columns.predicates(scope);
    Ok(format!(
        include_str!("query.sql"),
        table = table_name(table),
        selected = selected.join(",\n    "),
        predicates = if predicates.is_empty() {
            "true".into()
        } else {
            predicates.join(" AND ")
        },
        keys = kept
            .iter()
            .map(|name| literal(name))
            .collect::<Vec<_>>()
            .join(", "),
        values = values.join(", "),
        changes = literal(CHANGE_OPERATIONS),
        naming = literal(NAMING),
        key_arn = literal(KEY_ARN),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_values_cannot_leave_their_quotes() {
        let scope = Scope {
            regions: vec!["x'; DROP TABLE t --".into()],
            from: Time::parse("2026-03-09"),
            ..Scope::default()
        };
        let sql = query(
            "db.t\"; --",
            &Columns::documented(Partitions::Timestamp),
            &scope,
        )
        .unwrap();
        assert!(sql.contains(r#"FROM "db"."t""; --""#), "{sql}");
        assert!(
            sql.contains(
                r#"WHERE "timestamp" >= '2026/03/09' AND "awsregion" IN ('x''; DROP TABLE t --')"#
            ),
            "{sql}"
        );
    }
}
