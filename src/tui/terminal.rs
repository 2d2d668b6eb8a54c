//! Takes over the terminal, and gives it back on exit, error, signal and panic.
//!
//! `event_loop` holds it for as long as the interface runs.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use base64::Engine;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::crossterm::{cursor, execute};
use ratatui::layout::Size;

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;
/// What Rust itself exits with after a panic.
const PANIC_EXIT_STATUS: i32 = 101;

pub(super) struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    must_end: Arc<AtomicBool>,
}

/// Goes on past errors: each step is worth trying.
fn restore() {
    _ = execute!(io::stdout(), DisableBracketedPaste);
    _ = execute!(
        io::stdout(),
        DisableMouseCapture,
        LeaveAlternateScreen,
        cursor::Show
    );
    _ = disable_raw_mode();
}

fn restore_on_panic() {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report_panic(panic);
        // A panic in a background thread would otherwise leave the interface drawing on a restored
        // terminal.
        std::process::exit(PANIC_EXIT_STATUS);
    }));
}

/// A flag that is set once a signal asks the program to end.
fn watch_signals() -> io::Result<Arc<AtomicBool>> {
    let must_end = Arc::new(AtomicBool::new(false));
    for &signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(signal, Arc::clone(&must_end))?;
    }
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&must_end))?;
    Ok(must_end)
}

impl Terminal {
    pub fn enter() -> io::Result<Self> {
        let must_end = watch_signals()?;
        restore_on_panic();
        let output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout());
        let screen = ratatui::Terminal::new(CrosstermBackend::new(output))?;
        // Made first, so that dropping it undoes the steps below if one of them fails.
        let terminal = Self { screen, must_end };
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        // Old Windows consoles lack it, and a paste then arrives as keys.
        _ = execute!(io::stdout(), EnableBracketedPaste);
        Ok(terminal)
    }

    pub fn size(&self) -> io::Result<Size> {
        self.screen.size()
    }

    pub fn must_end(&self) -> bool {
        self.must_end.load(SeqCst)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut ratatui::Frame<'_>)) -> io::Result<()> {
        self.screen.draw(draw).map(drop)
    }

    /// OSC 52 asks the terminal itself to set the clipboard, so it works over SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        let encoded = base64::engine::general_purpose::STANDARD.encode(text);
        write!(io::stdout(), "\x1b]52;c;{encoded}\x07")?;
        io::stdout().flush()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}
