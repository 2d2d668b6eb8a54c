//! `iamdx rules`.

use anyhow::Result;

use super::args::{RulesAction, RulesArgs};
use super::config::Config;
use super::{Exit, output};
use crate::diagnose::{rule_page, rule_reference, test_rules};
use crate::model::PastedError;
use crate::text::{counted, printable};

fn read(example: &str) -> (Vec<PastedError>, Option<PastedError>) {
    let paste = crate::paste::parse(example);
    (paste.errors, paste.whole)
}

pub(super) fn run(args: &RulesArgs, config: &Config) -> Result<Exit> {
    let rules = config.rules(&args.rules)?;
    let mut exit = Exit::Clean;
    let text = match &args.action {
        RulesAction::List => {
            let width = rules
                .all()
                .iter()
                .map(|rule| rule.id.len())
                .max()
                .unwrap_or(0);
            rules
                .all()
                .iter()
                .map(|rule| format!("{:width$}  {}\n", rule.id, rule.title))
                .collect()
        }
        RulesAction::Show { id: Some(id) } => {
            rule_page(&rules, read, rules.require(id).map_err(anyhow::Error::msg)?)
        }
        RulesAction::Show { id: None } => rule_reference(&rules, read),
        RulesAction::Test => {
            let faults = test_rules(&rules, read);
            exit = if faults.is_empty() {
                Exit::Clean
            } else {
                Exit::Found
            };
            let examples: usize = rules
                .all()
                .iter()
                .map(|rule| rule.examples.wins.len() + rule.examples.near_misses.len())
                .sum();
            let tally = format!(
                "{}, {}, {}",
                counted(rules.all().len(), "rule"),
                counted(examples, "example"),
                counted(faults.len(), "fault")
            );
            faults
                .iter()
                .chain([&tally])
                .map(|line| format!("{line}\n"))
                .collect()
        }
    };
    output::print(
        text.lines()
            .map(|line| format!("{}\n", printable(line)))
            .collect::<String>()
            .as_bytes(),
    )
    .map(|()| exit)
}
