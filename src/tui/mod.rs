//! The triage interface. State and keys are plain functions, drawing is a function of state, and only this file and
//! `terminal` touch the outside world.

mod app;
mod board;
mod draw;
mod keys;
mod layout;
mod pages;
mod terminal;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ratatui::crossterm::event;

#[cfg(feature = "internals")]
pub(crate) use {app::App, app::Message, board::Board, draw::draw, keys::handle};

use crate::model::{Activity, Finding, Occurrence, Report};
use app::Effect;

/// What the interface asks of the rest of the program. Any of it may be slow.
pub(crate) trait Workbench: Send + Sync {
    /// The fraction done, and what is going on.
    fn progress(&self) -> (f64, String);
    fn scan(&self) -> Result<Report, String>;
    fn explain(&self, text: &str) -> Report;
    fn record(&self, occurrence: Occurrence) -> Result<serde_json::Value, String>;
    fn activity(&self, occurrence: Occurrence) -> Result<Vec<Activity>, String>;
    /// These two give a line for the status bar.
    fn write_ticket(&self, finding: &Finding) -> Result<String, String>;
    fn add_to_baseline(&self, finding: &Finding) -> Result<String, String>;
}

pub(crate) fn run(workbench: Arc<dyn Workbench>) -> io::Result<()> {
    let mut terminal = terminal::Terminal::enter()?;
    let mut app = app::App::new(
        terminal.size()?,
        std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    );
    let (sender, messages) = mpsc::channel();
    let start = |effect: Effect| {
        let (workbench, sender) = (Arc::clone(&workbench), sender.clone());
        std::thread::spawn(move || sender.send(perform(&*workbench, effect)).ok());
    };
    start(Effect::Scan);
    let mut is_stale = true;
    while !terminal.must_end() {
        for message in messages.try_iter() {
            app.receive(message);
            is_stale = true;
        }
        if app.is_loading() {
            app.receive(app::Message::Progress(workbench.progress()));
            is_stale = true;
        }
        if std::mem::take(&mut is_stale) {
            terminal.draw(|frame| draw::draw(frame, &app))?;
        }
        // Keys that pile up are all taken before the next frame.
        while event::poll(Duration::from_millis(if is_stale { 0 } else { 40 }))? {
            is_stale = true;
            match keys::handle(&mut app, event::read()?) {
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Copy(text)) => terminal.copy(&text)?,
                Some(effect) => start(effect),
                None => {}
            }
        }
    }
    Ok(())
}

fn perform(workbench: &dyn Workbench, effect: Effect) -> app::Message {
    use app::Message;
    match effect {
        Effect::Scan => Message::Scanned(
            workbench
                .scan()
                .map(|report| Box::new(board::Board::new(report))),
        ),
        Effect::Explain(ticket, text) => {
            Message::Answer(ticket, Ok(app::Screen::explained(workbench.explain(&text))))
        }
        Effect::Record(ticket, occurrence) => Message::Answer(
            ticket,
            workbench
                .record(occurrence)
                .map(|record| app::Screen::record(&record)),
        ),
        Effect::Activity(ticket, occurrence) => Message::Answer(
            ticket,
            workbench.activity(occurrence).map(app::Screen::activity),
        ),
        Effect::WriteTicket(finding) => Message::Status(
            workbench
                .write_ticket(&finding)
                .unwrap_or_else(|cause| cause),
        ),
        Effect::AddToBaseline(finding) => Message::Status(
            workbench
                .add_to_baseline(&finding)
                .unwrap_or_else(|cause| cause),
        ),
        Effect::Quit | Effect::Copy(_) => Message::Status(String::new()),
    }
}
