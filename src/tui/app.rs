//! The interface's state: a stack of screens over the list of findings.

use std::sync::Arc;

use ratatui::layout::{Rect, Size};

use super::board::{Board, Cursor};
use super::{layout, pages};
use crate::text::printable;
use crate::model::{Activity, Finding, Occurrence, Report};

/// Work that the state cannot do itself. A number ties an answer to the screen that waits for it.
#[derive(Debug)]
pub(crate) enum Effect {
    Quit,
    Copy(String),
    Scan,
    Explain(u64, String),
    Record(u64, Occurrence),
    Activity(u64, Occurrence),
    WriteTicket(Arc<Finding>),
    AddToBaseline(Arc<Finding>),
}

pub(crate) enum Message {
    Progress((f64, String)),
    Scanned(Result<Box<Board>, String>),
    Answer(u64, Result<Screen, String>),
    Status(String),
}

pub(crate) enum Screen {
    Loading(f64, String),
    Board(Box<Board>),
    Page(Page),
    Events(Arc<Finding>, Cursor),
    Activity(Vec<Activity>, Cursor),
    Paste(String),
    Waiting(u64, &'static str),
}

/// Text that scrolls.
pub(crate) struct Page {
    pub(super) content: pages::Content,
    pub(super) scroll: usize,
}

impl Screen {
    pub(super) fn page(content: pages::Content) -> Self {
        Self::Page(Page { content, scroll: 0 })
    }

    pub(super) fn detail(finding: Arc<Finding>) -> Self {
        Self::page(pages::Content::Finding { finding, fix: 0 })
    }

    pub(super) fn explained(mut report: Report) -> Self {
        match report.findings.len() {
            0 => Self::page(pages::Content::Coverage(Box::new(report))),
            1 => Self::detail(Arc::new(report.findings.remove(0))),
            _ => Self::Board(Box::new(Board::new(report))),
        }
    }

    pub(super) fn record(record: &serde_json::Value) -> Self {
        Self::page(pages::Content::Record(
            format!("{record:#}")
                .lines()
                .map(printable)
                .collect::<Vec<_>>()
                .join("\n"),
        ))
    }

    pub(super) fn activity(calls: Vec<Activity>) -> Self {
        let at = calls
            .iter()
            .position(|call| call.is_the_failure)
            .unwrap_or(0);
        Self::Activity(
            calls,
            Cursor {
                at,
                top: at.saturating_sub(8),
            },
        )
    }
}

pub(crate) struct App {
    /// Never empty; the last one is on top.
    pub(super) screens: Vec<Screen>,
    pub(super) area: Rect,
    pub(super) has_colour: bool,
    pub(super) is_typing_filter: bool,
    /// Shown in place of the keys until the next key.
    pub(super) status: String,
    tickets: u64,
}

impl App {
    pub fn new(size: Size, has_colour: bool) -> Self {
        let screens = vec![Screen::Loading(0.0, String::new())];
        Self {
            screens,
            area: Rect::new(0, 0, size.width, size.height),
            has_colour,
            is_typing_filter: false,
            status: String::new(),
            tickets: 0,
        }
    }

    pub(super) fn top(&self) -> &Screen {
        &self.screens[self.screens.len() - 1]
    }

    pub(super) fn top_mut(&mut self) -> &mut Screen {
        let last = self.screens.len() - 1;
        &mut self.screens[last]
    }

    pub(super) fn is_loading(&self) -> bool {
        matches!(self.screens[0], Screen::Loading(..))
    }

    pub(super) fn back(&mut self) {
        self.screens.truncate((self.screens.len() - 1).max(1));
    }

    /// Shows that something is being fetched, and gives the number for its answer.
    pub(super) fn wait(&mut self, what: &'static str) -> u64 {
        self.tickets += 1;
        self.screens.push(Screen::Waiting(self.tickets, what));
        self.tickets
    }

    /// The finding that keys act on, and its chosen fix.
    pub(super) fn finding(&self) -> Option<(&Arc<Finding>, usize)> {
        match self.top() {
            Screen::Board(board) => Some((board.selected()?, 0)),
            Screen::Page(Page {
                content: pages::Content::Finding { finding, fix },
                ..
            }) => Some((finding, *fix)),
            Screen::Events(finding, _) => Some((finding, 0)),
            _ => None,
        }
    }

    pub fn receive(&mut self, message: Message) {
        match message {
            Message::Progress((fraction, text)) if self.is_loading() => {
                self.screens[0] = Screen::Loading(fraction, text)
            }
            Message::Progress(_) => {}
            Message::Scanned(result) => {
                self.screens[0] = result.map_or_else(
                    |cause| Screen::page(pages::Content::Failure(cause)),
                    Screen::Board,
                )
            }
            Message::Answer(ticket, result) => {
                // The user may have moved on.
                if let Some(screen) = self
                    .screens
                    .iter_mut()
                    .find(|screen| matches!(screen, Screen::Waiting(own, _) if *own == ticket))
                {
                    *screen =
                        result.unwrap_or_else(|cause| Screen::page(pages::Content::Failure(cause)));
                }
            }
            Message::Status(text) => self.status = printable(&text).into_owned(),
        }
        self.settle();
    }

    /// Keeps each selection on screen and each page within its text.
    pub(super) fn settle(&mut self) {
        let area = self.area;
        let height = usize::from(layout::list(area).height);
        match self.top_mut() {
            Screen::Board(board) => board.cursor.reveal(
                layout::overview(area, board).rows.height.into(),
                board.rows.len(),
            ),
            Screen::Events(finding, cursor) => cursor.reveal(height, finding.occurrences.len()),
            Screen::Activity(calls, cursor) => cursor.reveal(height, calls.len()),
            Screen::Page(page) => {
                let text = layout::page(area);
                page.scroll = page.scroll.min(
                    page.content
                        .compose(text.width)
                        .lines
                        .len()
                        .saturating_sub(text.height.into()),
                );
            }
            Screen::Loading(..) | Screen::Paste(_) | Screen::Waiting(..) => {}
        }
    }
}
