//! `iamdx rules`.

use anyhow::Result;

use super::args::{RulesAction, RulesArgs};
use super::exit::Exit;
use super::output;
use crate::engine::{Config, Engine};
use crate::text::{counted, printable};

pub(super) fn run(args: &RulesArgs, config: Config) -> Result<Exit> {
    let engine = Engine::new(config, &args.rules)?;
    match &args.action {
        RulesAction::List => print(&list(&engine))?,
        RulesAction::Show { id: Some(id) } => print(&engine.rule_page(id)?)?,
        RulesAction::Show { id: None } => print(&engine.rule_reference())?,
        RulesAction::Test => return test(&engine),
    }
    Ok(Exit::Clean)
}

fn list(engine: &Engine) -> String {
    let rules = engine.rules();
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    rules
        .iter()
        .map(|rule| format!("{:width$}  {}\n", rule.id, rule.title))
        .collect()
}

fn test(engine: &Engine) -> Result<Exit> {
    let mut lines = engine.test_rules();
    let faults = lines.len();
    let rules = engine.rules();
    let examples = rules.iter().flat_map(|rule| rule.examples.all()).count();
    let tally = [
        counted(rules.len(), "rule"),
        counted(examples, "example"),
        counted(faults, "fault"),
    ];
    lines.push(tally.join(", "));
    print(&lines.join("\n"))?;
    Ok(if faults == 0 {
        Exit::Clean
    } else {
        Exit::Found
    })
}

/// A rule file is somebody else's text, like any other input.
fn print(text: &str) -> Result<()> {
    let safe: String = text
        .lines()
        .map(|line| format!("{}\n", printable(line)))
        .collect();
    output::print(safe.as_bytes())
}
