//! Joins the terminal, the state and the workbench: takes messages, draws, reads input, repeats.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use ratatui::crossterm::event;

use super::app::App;
use super::draw::draw;
use super::effect::{Effect, Job, Message};
use super::input;
use super::terminal::Terminal;
use super::workbench::Workbench;

/// How long to wait for input before looking for messages and signals again.
const MAX_WAIT: Duration = Duration::from_millis(40);

pub(crate) fn run(workbench: Arc<dyn Workbench>) -> io::Result<()> {
    let mut terminal = Terminal::enter()?;
    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut app = App::new(terminal.size()?, has_colour);
    let (sender, messages) = mpsc::channel();
    start(Job::Scan, &workbench, &sender);

    let mut is_stale = true;
    while !terminal.must_end() {
        for message in messages.try_iter() {
            app.receive(message);
            is_stale = true;
        }
        if app.is_loading() {
            app.receive(Message::Progress(workbench.progress()));
            is_stale = true;
        }
        if is_stale {
            terminal.draw(|frame| draw(frame, &app))?;
            is_stale = false;
        }
        // Keys that pile up are all taken before the next frame.
        let mut wait = MAX_WAIT;
        while event::poll(wait)? {
            wait = Duration::ZERO;
            is_stale = true;
            match input::handle(&mut app, event::read()?) {
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Copy(text)) => terminal.copy(&text)?,
                Some(Effect::Start(job)) => start(job, &workbench, &sender),
                None => {}
            }
        }
    }
    Ok(())
}

fn start(job: Job, workbench: &Arc<dyn Workbench>, sender: &Sender<Message>) {
    let workbench = Arc::clone(workbench);
    let sender = sender.clone();
    std::thread::spawn(move || {
        // Sending fails only once the user has quit.
        _ = sender.send(job.perform(&*workbench));
    });
}
