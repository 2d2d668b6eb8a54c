//! The kinds of screen that `app` stacks, each with what it shows and where it is scrolled to.

use std::sync::Arc;

use super::board::Board;
use super::cursor::Cursor;
use super::pages::Content;
use super::workbench::{Stage, WorkbenchError};
use crate::model::{Activity, Finding, Report};
use crate::text::printable;

/// How many earlier calls are in view when a caller's activity opens.
const CALLS_ABOVE_FAILURE: usize = 8;

/// Ties an answer to the screen that waits for it.
pub(crate) type RequestId = u64;

pub(crate) enum Screen {
    Loading(Stage),
    Board(Box<Board>),
    Page(Page),
    /// The failures behind a finding.
    Events(Arc<Finding>, Cursor),
    /// A caller's calls around one failure.
    Activity(Vec<Activity>, Cursor),
    /// The box that takes an error to explain.
    Paste(String),
    Waiting {
        request: RequestId,
        what: &'static str,
    },
}

/// Text that scrolls.
pub(crate) struct Page {
    pub(super) content: Content,
    pub(super) scroll: usize,
}

impl Screen {
    pub(super) fn page(content: Content) -> Self {
        Self::Page(Page { content, scroll: 0 })
    }

    pub(super) fn detail(finding: Arc<Finding>) -> Self {
        Self::page(Content::Finding { finding, fix: 0 })
    }

    pub(super) fn failure(error: &WorkbenchError) -> Self {
        Self::page(Content::Failure(error.to_string()))
    }

    pub(super) fn explained(mut report: Report) -> Self {
        match report.findings.len() {
            0 => Self::page(Content::Coverage(Box::new(report))),
            1 => Self::detail(Arc::new(report.findings.remove(0))),
            _ => Self::Board(Box::new(Board::new(report))),
        }
    }

    pub(super) fn record(record: &serde_json::Value) -> Self {
        let json = format!("{record:#}");
        let lines: Vec<_> = json.lines().map(printable).collect();
        Self::page(Content::Record(lines.join("\n")))
    }

    pub(super) fn activity(calls: Vec<Activity>) -> Self {
        let failure = calls.iter().position(|call| call.is_the_failure);
        let at = failure.unwrap_or(0);
        let top = at.saturating_sub(CALLS_ABOVE_FAILURE);
        Self::Activity(calls, Cursor { at, top })
    }

    /// What it shows, if it is a page.
    pub(super) fn content(&self) -> Option<&Content> {
        match self {
            Self::Page(page) => Some(&page.content),
            _ => None,
        }
    }

    pub(super) fn waits_for(&self, answered: RequestId) -> bool {
        matches!(self, Self::Waiting { request, .. } if *request == answered)
    }
}
