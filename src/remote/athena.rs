//! Amazon Athena.

use std::time::Duration;

use aws_sdk_athena::Client;
use aws_sdk_athena::types::{QueryExecutionState, ResultConfiguration};

use super::error::{Called, Remote, RemoteError};
use super::interrupt::Interrupt;
use super::session::Aws;
use super::table::{Answer, Engine, size};
use crate::trail::Progress;

pub(crate) struct Athena<'a> {
    pub aws: &'a Aws,
    pub workgroup: Option<String>,
    pub output_location: Option<String>,
}

impl Athena<'_> {
    /// The bytes scanned, once the query has succeeded. Athena's own time limit ends one that runs too long.
    fn wait(
        &self,
        client: &Client,
        id: &str,
        interrupt: &Interrupt,
        progress: &Progress,
    ) -> Remote<u64> {
        let mut pause = Duration::from_millis(100);
        while !interrupt.has_come() {
            let answer = self
                .aws
                .runtime
                .block_on(client.get_query_execution().query_execution_id(id).send())
                .called("athena:GetQueryExecution")?;
            let execution = answer.query_execution();
            let scanned = execution
                .and_then(|execution| execution.statistics()?.data_scanned_in_bytes())
                .unwrap_or(0)
                .unsigned_abs();
            let status = execution.and_then(|execution| execution.status());
            match status.and_then(|status| status.state()) {
                Some(QueryExecutionState::Succeeded) => return Ok(scanned),
                Some(QueryExecutionState::Queued | QueryExecutionState::Running) => {
                    progress.announce(format!("Athena has scanned {}", size(scanned)))
                }
                _ => {
                    return Err(RemoteError::new(
                        "",
                        format!(
                            "Athena's query did not finish: {}",
                            status
                                .and_then(|status| status.state_change_reason())
                                .unwrap_or("it was cancelled")
                        ),
                    ));
                }
            }
            interrupt.pause(pause);
            pause = (pause * 2).min(Duration::from_secs(2));
        }
        Err(interrupt.error())
    }
}

impl Engine for Athena<'_> {
    fn run(
        &self,
        sql: &str,
        progress: &Progress,
        row: &mut dyn FnMut(&[Option<&str>]),
    ) -> Remote<Answer> {
        let (client, runtime) = (Client::new(&self.aws.main), &self.aws.runtime);
        let output = self.output_location.as_ref().map(|location| {
            ResultConfiguration::builder()
                .output_location(location)
                .build()
        });
        let interrupt = Interrupt::hold();
        let start = client
            .start_query_execution()
            .query_string(sql)
            .set_work_group(self.workgroup.clone())
            .set_result_configuration(output);
        let id = runtime
            .block_on(start.send())
            .called("athena:StartQueryExecution")?
            .query_execution_id
            .unwrap_or_default();
        let bytes_scanned = self
            .wait(&client, &id, &interrupt, progress)
            .map_err(|error| {
                // A query left running would go on being billed.
                let stopped = runtime
                    .block_on(client.stop_query_execution().query_execution_id(&id).send())
                    .called("athena:StopQueryExecution");
                stopped
                    .err()
                    .filter(|_| error.is_interruption())
                    .unwrap_or(error)
            })?;
        drop(interrupt);

        let mut pages = client
            .get_query_results()
            .query_execution_id(&id)
            .into_paginator()
            .send();
        let (mut columns, mut rows) = (Vec::new(), 0_u64);
        while let Some(page) = runtime
            .block_on(pages.try_next())
            .called("athena:GetQueryResults")?
        {
            let Some(set) = page.result_set() else {
                continue;
            };
            if let Some(metadata) = set.result_set_metadata().filter(|_| columns.is_empty()) {
                columns = metadata
                    .column_info()
                    .iter()
                    .map(|column| (column.name.clone(), column.r#type.clone()))
                    .collect();
            }
            for cells in set.rows() {
                let cells: Vec<_> = cells
                    .data()
                    .iter()
                    .map(|cell| cell.var_char_value())
                    .collect();
                // The first row repeats the columns' names.
                if rows > 0
                    || cells.first().copied().flatten()
                        != columns.first().map(|(name, _)| name.as_str())
                {
                    row(&cells);
                }
                rows += 1;
            }
            progress.announce(format!("Athena has returned {rows} rows"));
        }
        Ok(Answer {
            columns,
            bytes_scanned,
        })
    }
}
