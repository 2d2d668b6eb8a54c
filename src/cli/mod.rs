//! Arguments, wiring and exit status.

mod args;
mod baseline;
mod config;
mod explain;
mod gather;
mod library;
mod live;
mod output;
mod publish;
mod rules;
mod scan;
mod simulate;
mod store;
mod triage;
mod when;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

pub use library::Diagnoser;

use crate::text::printable;
use crate::remote::RemoteError;
use args::{Cli, Command};

/// The exit statuses of the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Clean = 0,
    Found = 1,
    Unusable = 2,
    Partial = 3,
    Interrupted = 130,
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    let exit = dispatch(Cli::parse()).unwrap_or_else(|error| {
        let lines: Vec<_> = format!("{error:#}")
            .lines()
            .map(|line| printable(line).into_owned())
            .collect();
        output::tell("error", &lines.join("\n"));
        let remote = error.downcast_ref::<RemoteError>();
        remote.into_iter().for_each(live::explain_own_failure);
        if remote.is_some_and(RemoteError::is_interruption) {
            Exit::Interrupted
        } else {
            Exit::Unusable
        }
    });
    ExitCode::from(exit as u8)
}

fn dispatch(cli: Cli) -> anyhow::Result<Exit> {
    output::choose_colour(cli.color);
    let config = || config::Config::load(cli.config.as_deref());
    match cli.command {
        Command::Explain(args) => explain::run(&args, &config()?),
        Command::Scan(args) => scan::run(&args, &config()?),
        Command::Tui(args) => triage::run(*args, config()?),
        Command::Simulate(args) => simulate::run(&args),
        Command::Snapshot(args) => live::snapshot(&args),
        Command::Import(args) => store::run(&args),
        Command::Rules(args) => rules::run(&args, &config()?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "iamdx", &mut script);
            output::print(&script).map(|()| Exit::Clean)
        }
        Command::Man {
            folder: Some(folder),
        } => {
            let written = std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
            anyhow::Context::with_context(written, || {
                format!("cannot write to {}", folder.display())
            })
            .map(|()| Exit::Clean)
        }
        Command::Man { folder: None } => {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command()).render(&mut page)?;
            output::print(&page).map(|()| Exit::Clean)
        }
    }
}
