//! The list of findings: what a [`View`] shows, in which order and groups.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::cursor::Cursor;
use super::view::{Group, Sort, View};
use crate::model::{Arn, Finding, Occurrence, Report, Status, Time};
use crate::report::words;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
/// The ranges that narrowing to the latest failures goes through, in seconds.
const LATEST_LENGTHS: [i64; 4] = [24 * HOUR, 6 * HOUR, HOUR, 15 * MINUTE];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Row {
    Heading {
        name: String,
        findings: usize,
        failures: usize,
    },
    /// An index into the board's findings.
    Finding(usize),
}

/// Half of a time range.
#[derive(Clone, Copy, Debug)]
pub(super) enum Half {
    Earlier,
    Later,
}

pub(crate) struct Board {
    /// Without its findings, which are below.
    pub(super) report: Report,
    pub(super) findings: Vec<Arc<Finding>>,
    pub(super) view: View,
    pub(super) rows: Vec<Row>,
    pub(super) cursor: Cursor,
    /// From the first failure to the last.
    pub(super) whole_span: Option<(Time, Time)>,
    /// What the filter searches, for each finding.
    search_texts: Vec<String>,
}

impl Board {
    pub fn new(mut report: Report) -> Self {
        let findings = std::mem::take(&mut report.findings);
        let mut board = Self {
            report,
            whole_span: whole_span(&findings),
            search_texts: findings.iter().map(search_text).collect(),
            findings: findings.into_iter().map(Arc::new).collect(),
            view: View::default(),
            rows: Vec::new(),
            cursor: Cursor::default(),
        };
        board.rebuild_rows(None);
        board
    }

    /// The time that the list covers.
    pub(super) fn span(&self) -> Option<(Time, Time)> {
        self.view.range.or(self.whole_span)
    }

    /// The finding's failures within the view's time range.
    pub(super) fn in_range<'f>(&self, finding: &'f Finding) -> &'f [Occurrence] {
        let all = finding.occurrences.as_slice();
        let Some((from, to)) = self.view.range else {
            return all;
        };
        let start = all.partition_point(|occurrence| occurrence.time < from);
        let end = all.partition_point(|occurrence| occurrence.time <= to);
        &all[start..end]
    }

    pub(super) fn shown(&self) -> impl Iterator<Item = &Arc<Finding>> {
        (0..self.rows.len()).filter_map(|row| self.finding_at(row))
    }

    pub(super) fn selected(&self) -> Option<&Arc<Finding>> {
        self.finding_at(self.cursor.at)
    }

    pub(super) fn finding_at(&self, row: usize) -> Option<&Arc<Finding>> {
        Some(&self.findings[self.index_at(row)?])
    }

    fn index_at(&self, row: usize) -> Option<usize> {
        match self.rows.get(row)? {
            Row::Finding(index) => Some(*index),
            Row::Heading { .. } => None,
        }
    }

    /// Moves the selection, passing over headings.
    pub(super) fn step(&mut self, by: isize) {
        self.cursor.step(by, self.rows.len());
        if self.selected().is_none() {
            let goes_up = by < 0 && self.cursor.at > 0;
            let past_heading = if goes_up { -1 } else { 1 };
            self.cursor.step(past_heading, self.rows.len());
        }
    }

    /// Changes the view and rebuilds the rows. The selection stays on its finding unless the order
    /// changed.
    pub(super) fn change(&mut self, change: impl FnOnce(&mut View)) {
        let View { sort, group, .. } = self.view;
        change(&mut self.view);
        let keeps_order = self.view.sort == sort && self.view.group == group;
        let selected = if keeps_order {
            self.index_at(self.cursor.at)
        } else {
            None
        };
        self.rebuild_rows(selected);
    }

    /// The next narrower of: all, and the last day, six hours, hour and quarter of an hour.
    pub(super) fn narrow_to_latest(&mut self) {
        let (Some((from, to)), Some((_, end))) = (self.span(), self.whole_span) else {
            return;
        };
        let current = to.0 - from.0;
        let narrower = LATEST_LENGTHS.into_iter().find(|&length| length < current);
        let range = narrower.map(|length| (Time(end.0 - length), end));
        self.change(|view| view.range = range);
    }

    pub(super) fn narrow_to_half(&mut self, half: Half) {
        let Some((from, to)) = self.span() else {
            return;
        };
        if from >= to {
            return;
        }
        let middle = from.0.midpoint(to.0);
        let range = match half {
            Half::Earlier => (from, Time(middle)),
            Half::Later => (Time(middle + 1), to),
        };
        self.change(|view| view.range = Some(range));
    }

    /// Selects the finding with the index `selected` if it is shown, and otherwise the first.
    fn rebuild_rows(&mut self, selected: Option<usize>) {
        let query = self.view.query.to_lowercase();
        let mut shown: Vec<_> = (0..self.findings.len())
            .filter(|&index| self.is_shown(index, &query))
            .collect();
        self.sort(&mut shown);
        self.rows = if self.view.group == Group::None {
            shown.into_iter().map(Row::Finding).collect()
        } else {
            self.grouped(shown)
        };
        self.cursor.at = selected.and_then(|index| self.row_of(index)).unwrap_or(0);
        // The first row may be a heading.
        self.step(0);
    }

    fn row_of(&self, index: usize) -> Option<usize> {
        self.rows.iter().position(|row| *row == Row::Finding(index))
    }

    fn is_shown(&self, index: usize, query: &str) -> bool {
        let finding = &self.findings[index];
        if self.view.hides_resolved && finding.status == Status::Resolved {
            return false;
        }
        if self.view.range.is_some() && self.in_range(finding).is_empty() {
            return false;
        }
        matches_query(&self.search_texts[index], query)
    }

    fn sort(&self, shown: &mut [usize]) {
        match self.view.sort {
            Sort::Urgency => {}
            Sort::Count => shown.sort_by_cached_key(|&index| Reverse(self.failures(index).len())),
            Sort::Latest => shown.sort_by_cached_key(|&index| {
                Reverse(self.failures(index).last().map(|last| last.time))
            }),
            Sort::Rule => shown.sort_by_cached_key(|&index| &self.findings[index].rule),
            Sort::Caller => shown.sort_by_cached_key(|&index| caller(&self.findings[index])),
        }
    }

    fn failures(&self, index: usize) -> &[Occurrence] {
        self.in_range(&self.findings[index])
    }

    /// Groups come in the order of their first findings.
    fn grouped(&self, shown: Vec<usize>) -> Vec<Row> {
        let mut groups: Vec<(String, Vec<usize>)> = Vec::new();
        let mut places = HashMap::new();
        for index in shown {
            let name = group_name(&self.findings[index], self.view.group);
            let place = *places.entry(name).or_insert_with_key(|name| {
                groups.push((name.clone(), Vec::new()));
                groups.len() - 1
            });
            groups[place].1.push(index);
        }

        let mut rows = Vec::new();
        for (name, members) in groups {
            let counts = members.iter().map(|&index| self.failures(index).len());
            rows.push(Row::Heading {
                name,
                findings: members.len(),
                failures: counts.sum(),
            });
            rows.extend(members.into_iter().map(Row::Finding));
        }
        rows
    }
}

/// The caller's short name, or nothing.
pub(super) fn caller(finding: &Finding) -> &str {
    finding.facts.caller.as_deref().map_or("", Arn::name_of)
}

fn group_name(finding: &Finding, group: Group) -> String {
    let name = match group {
        Group::None | Group::Rule => Some(finding.rule.clone()),
        Group::Caller => finding.facts.caller.clone(),
        Group::Account => words::account(&finding.facts),
        Group::Service => finding.facts.service.clone(),
    };
    name.unwrap_or_else(|| "(none)".into())
}

fn whole_span(findings: &[Finding]) -> Option<(Time, Time)> {
    let starts = findings.iter().filter_map(|finding| finding.first_seen);
    let ends = findings.iter().filter_map(|finding| finding.last_seen);
    starts.min().zip(ends.max())
}

fn search_text(finding: &Finding) -> String {
    let facts = &finding.facts;
    let searched_facts = [
        &facts.error_code,
        &facts.action,
        &facts.principal,
        &facts.resource,
        &facts.address,
        &facts.service,
        &facts.operation,
        &facts.account,
        &facts.account_name,
        &facts.region,
    ];
    let mut parts = vec![
        finding.severity.as_str(),
        finding.confidence.as_str(),
        finding.status.as_str(),
        finding.rule.as_str(),
        finding.summary.as_str(),
    ];
    parts.extend(searched_facts.into_iter().flatten().map(String::as_str));
    parts.join(" ").to_lowercase()
}

/// The text must hold each word of the query, and no word that is written as `!word`.
fn matches_query(text: &str, query: &str) -> bool {
    query
        .split_whitespace()
        .all(|word| match word.strip_prefix('!') {
            // The word after it is still to be typed.
            Some("") => true,
            Some(excluded) => !text.contains(excluded),
            None => text.contains(word),
        })
}
