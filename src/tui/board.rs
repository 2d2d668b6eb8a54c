//! The list of findings: what is shown, in which order and groups.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use crate::model::{Arn, Finding, Occurrence, Report, Status, Time};
use crate::report::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Sort {
    #[default]
    Urgency,
    Count,
    Latest,
    Rule,
    Caller,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Group {
    #[default]
    None,
    Rule,
    Caller,
    Account,
    Service,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct View {
    pub query: String,
    pub sort: Sort,
    pub group: Group,
    pub range: Option<(Time, Time)>,
    pub hides_resolved: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Row {
    Heading {
        name: String,
        findings: usize,
        failures: usize,
    },
    Finding(usize),
}

/// The selected row of a list, and the first one on screen.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    pub at: usize,
    pub top: usize,
}

impl Cursor {
    pub fn step(&mut self, by: isize, length: usize) {
        self.at = self
            .at
            .saturating_add_signed(by)
            .min(length.saturating_sub(1));
    }

    /// Scrolls as little as keeps the selection, and the row above it, on screen.
    pub fn reveal(&mut self, height: usize, length: usize) {
        self.top = self
            .top
            .min(self.at.saturating_sub(1))
            .min(length.saturating_sub(height))
            .max((self.at + 1).saturating_sub(height.max(1)));
    }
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
    words: Vec<String>,
}

pub(super) fn caller(finding: &Finding) -> &str {
    finding.facts.caller.as_deref().map_or("", Arn::name_of)
}

impl Board {
    pub fn new(mut report: Report) -> Self {
        let findings: Vec<_> = std::mem::take(&mut report.findings)
            .into_iter()
            .map(Arc::new)
            .collect();
        let searched = |finding: &Arc<Finding>| {
            let facts = &finding.facts;
            let facts = [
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
            let own = [
                finding.severity.as_str(),
                finding.confidence.as_str(),
                finding.status.as_str(),
                &finding.rule,
                &finding.summary,
            ];
            own.into_iter()
                .chain(facts.into_iter().flatten().map(String::as_str))
                .collect::<Vec<_>>()
                .join(" ")
                .to_lowercase()
        };
        let first = findings
            .iter()
            .filter_map(|finding| finding.first_seen)
            .min();
        let whole_span = first.zip(
            findings
                .iter()
                .filter_map(|finding| finding.last_seen)
                .max(),
        );
        let mut board = Self {
            report,
            words: findings.iter().map(searched).collect(),
            findings,
            view: View::default(),
            rows: Vec::new(),
            cursor: Cursor::default(),
            whole_span,
        };
        board.change(|_| {});
        board
    }

    pub(super) fn span(&self) -> Option<(Time, Time)> {
        self.view.range.or(self.whole_span)
    }

    pub(super) fn in_range<'f>(&self, finding: &'f Finding) -> &'f [Occurrence] {
        let all = finding.occurrences.as_slice();
        self.view.range.map_or(all, |(from, to)| {
            &all[all.partition_point(|one| one.time < from)
                ..all.partition_point(|one| one.time <= to)]
        })
    }

    pub(super) fn shown(&self) -> impl Iterator<Item = &Arc<Finding>> {
        self.rows.iter().filter_map(|row| {
            if let Row::Finding(index) = row {
                Some(&self.findings[*index])
            } else {
                None
            }
        })
    }

    pub(super) fn selected(&self) -> Option<&Arc<Finding>> {
        if let Some(Row::Finding(index)) = self.rows.get(self.cursor.at) {
            Some(&self.findings[*index])
        } else {
            None
        }
    }

    /// Moves the selection, passing over headings.
    pub(super) fn step(&mut self, by: isize) {
        self.cursor.step(by, self.rows.len());
        if self.selected().is_none() {
            self.cursor.step(
                if by < 0 && self.cursor.at > 0 { -1 } else { 1 },
                self.rows.len(),
            );
        }
    }

    /// Changes the view and rebuilds the rows. The selection stays on its finding unless the order changed.
    pub(super) fn change(&mut self, change: impl FnOnce(&mut View)) {
        let (selected, order) = (self.selected().cloned(), (self.view.sort, self.view.group));
        change(&mut self.view);
        let query = self.view.query.to_lowercase();
        let is_shown = |&index: &usize| {
            let finding = &self.findings[index];
            let has = |word: &str| {
                word.strip_prefix('!').map_or_else(
                    || self.words[index].contains(word),
                    |word| word.is_empty() || !self.words[index].contains(word),
                )
            };
            !(self.view.hides_resolved && finding.status == Status::Resolved)
                && (self.view.range.is_none() || !self.in_range(finding).is_empty())
                && query.split_whitespace().all(has)
        };
        let mut shown: Vec<_> = (0..self.findings.len()).filter(is_shown).collect();
        match self.view.sort {
            Sort::Urgency => {}
            Sort::Count => shown
                .sort_by_cached_key(|&index| Reverse(self.in_range(&self.findings[index]).len())),
            Sort::Latest => shown.sort_by_cached_key(|&index| {
                Reverse(
                    self.in_range(&self.findings[index])
                        .last()
                        .map(|last| last.time),
                )
            }),
            Sort::Rule => shown.sort_by_cached_key(|&index| &self.findings[index].rule),
            Sort::Caller => shown.sort_by_cached_key(|&index| caller(&self.findings[index])),
        }
        self.rows = if self.view.group == Group::None {
            shown.into_iter().map(Row::Finding).collect()
        } else {
            self.grouped(shown)
        };
        let selected = selected.filter(|_| order == (self.view.sort, self.view.group));
        let is_selected = |row: &Row| matches!((row, &selected), (Row::Finding(index), Some(selected)) if Arc::ptr_eq(&self.findings[*index], selected));
        self.cursor.at = self.rows.iter().position(is_selected).unwrap_or(0);
        self.step(0);
    }

    /// Groups come in the order of their first findings.
    fn grouped(&self, shown: Vec<usize>) -> Vec<Row> {
        let mut groups: Vec<(String, Vec<usize>)> = Vec::new();
        let mut places = HashMap::new();
        for index in shown {
            let finding = &self.findings[index];
            let name = match self.view.group {
                Group::None | Group::Rule => Some(finding.rule.clone()),
                Group::Caller => finding.facts.caller.clone(),
                Group::Account => words::account(&finding.facts),
                Group::Service => finding.facts.service.clone(),
            };
            let place = *places
                .entry(name.unwrap_or("(none)".into()))
                .or_insert_with_key(|name| {
                    groups.push((name.clone(), Vec::new()));
                    groups.len() - 1
                });
            groups[place].1.push(index);
        }
        let rows = |(name, members): (String, Vec<usize>)| {
            let failures = members
                .iter()
                .map(|&index| self.in_range(&self.findings[index]).len())
                .sum();
            std::iter::once(Row::Heading {
                name,
                findings: members.len(),
                failures,
            })
            .chain(members.into_iter().map(Row::Finding))
        };
        groups.into_iter().flat_map(rows).collect()
    }

    /// The next narrower of: all, and the last day, six hours, hour and quarter of an hour.
    pub(super) fn narrow_to_latest(&mut self) {
        let Some(((from, to), (_, end))) = self.span().zip(self.whole_span) else {
            return;
        };
        let length = [86_400, 21_600, 3600, 900]
            .into_iter()
            .find(|&length| length < to.0 - from.0);
        self.change(|view| view.range = length.map(|length| (Time(end.0 - length), end)));
    }

    pub(super) fn narrow_to_half(&mut self, later: bool) {
        let Some((from, to)) = self.span().filter(|(from, to)| from < to) else {
            return;
        };
        let middle = Time(from.0.midpoint(to.0));
        self.change(|view| {
            view.range = Some(if later {
                (Time(middle.0 + 1), to)
            } else {
                (from, middle)
            })
        });
    }
}
