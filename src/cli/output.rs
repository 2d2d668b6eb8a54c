//! Standard output, standard error, progress, and files that appear whole or not at all.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::trail::Progress;

pub(super) fn choose_colour(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        clap::ColorChoice::Auto => {}
    }
}

pub(super) fn width() -> usize {
    let from_terminal =
        terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    from_terminal
        .or_else(|| std::env::var("COLUMNS").ok()?.parse().ok())
        .unwrap_or(100)
        .clamp(40, 120)
}

/// A reader that has had enough, such as `head`, is no error.
pub(super) fn unless_closed(result: io::Result<()>) -> Result<()> {
    result
        .or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                Ok(())
            } else {
                Err(error)
            }
        })
        .context("cannot write to standard output")
}

pub(super) fn print(bytes: &[u8]) -> Result<()> {
    unless_closed(
        io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush()),
    )
}

/// Keeps the colours only where they are wanted.
pub(super) fn print_styled(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    unless_closed(
        stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush()),
    )
}

/// Writes to standard error. If even that fails, there is nobody left to tell.
pub(super) fn tell(label: &str, text: &str) {
    let style = if label == "error" {
        anstyle::AnsiColor::Red.on_default().bold()
    } else {
        anstyle::Style::new().bold()
    };
    _ = if label.is_empty() {
        writeln!(anstream::stderr(), "{text}")
    } else {
        writeln!(anstream::stderr(), "{style}{label}:{style:#} {text}")
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readers {
    Owner,
    Usual,
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Finds a wrong path before the work rather than after it.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    anyhow::ensure!(
        folder_of(path).is_dir(),
        "cannot write {}: the folder {} does not exist",
        path.display(),
        folder_of(path).display()
    );
    anyhow::ensure!(
        !path.is_dir(),
        "cannot write {}: it is a folder",
        path.display()
    );
    Ok(())
}

pub(super) fn write_file(path: &Path, bytes: &[u8], readers: Readers) -> Result<()> {
    let write = || {
        // A device or pipe cannot be replaced, only written to.
        if path.exists() && !path.is_file()
            || path.starts_with("/dev") && !path.starts_with("/dev/shm")
        {
            return std::fs::OpenOptions::new()
                .append(true)
                .open(path)?
                .write_all(bytes);
        }
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(
            if readers == Readers::Owner {
                0o600
            } else {
                0o666
            },
        ));
        #[cfg(not(unix))]
        let _ = readers;
        let mut draft = builder.prefix(".iamdx-").tempfile_in(folder_of(&path))?;
        draft.as_file_mut().write_all(bytes)?;
        draft.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Shows a progress bar on a terminal while `work` runs, unless it is quick.
pub(super) fn with_progress<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = Progress::default();
    if !io::stderr().is_terminal() {
        return work(&progress);
    }
    let (done, running) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let progress = &progress;
        scope.spawn(move || {
            let style = indicatif::ProgressStyle::with_template("{spinner} {bar:24} {wide_msg}")
                .expect("a literal template is valid");
            let bar = indicatif::ProgressBar::new(1000).with_style(style);
            while running.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout)
            {
                bar.set_position((progress.fraction() * 1000.0) as u64);
                bar.set_message(progress.describe());
            }
            bar.finish_and_clear();
        });
        let result = work(progress);
        drop(done);
        result
    })
}
