//! Runs and documents rules through their own examples.

use super::explain::explain;
use super::filter::Filter;
use super::rules::{Rule, RuleSet};
use super::world::World;
use crate::model::{Finding, FixKind, PastedError};

/// Reads an example as `explain` reads a paste: its errors, and the whole of it.
pub(crate) type Reader = fn(&str) -> (Vec<PastedError>, Option<PastedError>);

fn first_finding(rules: &RuleSet, read: Reader, example: &str) -> Option<Finding> {
    let (history, snapshot) = Default::default();
    let (errors, whole) = read(example);
    explain(
        rules,
        &World::new(&history, &snapshot),
        &errors,
        whole.as_ref(),
        &Filter::default(),
    )
    .findings
    .into_iter()
    .next()
}

/// What is wrong with each rule, if anything.
pub(crate) fn test_rules(rules: &RuleSet, read: Reader) -> Vec<String> {
    let mut faults = Vec::new();
    for rule in rules.all() {
        faults.extend(rule.validate().err().map(|error| error.to_string()));
        let mut fault = |text: String| faults.push(format!("{}: {text}", rule.file));
        if rule.examples.wins.is_empty() || rule.examples.near_misses.is_empty() {
            fault("a rule needs an example that it wins and a near miss".into());
        }
        for example in &rule.examples.wins {
            match first_finding(rules, read, example) {
                Some(finding) if finding.rule == rule.id => {
                    wording_faults(&finding).for_each(&mut fault)
                }
                other => fault(format!(
                    "{} comes first on {example:?}",
                    other.map_or("no rule".into(), |finding| finding.rule)
                )),
            }
        }
        for example in rule.examples.near_misses.iter().filter(|example| {
            first_finding(rules, read, example).is_some_and(|finding| finding.rule == rule.id)
        }) {
            fault(format!("it comes first on its near miss {example:?}"));
        }
    }
    faults
}

fn wording_faults(finding: &Finding) -> impl Iterator<Item = String> {
    let texts = finding
        .fixes
        .iter()
        .flat_map(|fix| [&fix.title, &fix.text])
        .chain([&finding.summary])
        .chain(&finding.check);
    let policies = finding
        .fixes
        .iter()
        .filter(|fix| fix.kind == FixKind::Policy);
    let broken = policies.filter_map(|fix| {
        Some(format!(
            "the fix {:?} is not JSON: {}",
            fix.title,
            serde_json::from_str::<serde_json::Value>(&fix.text).err()?
        ))
    });
    texts
        .filter(|text| text.contains("cannot be worded"))
        .cloned()
        .chain(broken)
        .chain(
            finding
                .fixes
                .is_empty()
                .then(|| "an example gets no fix".into()),
        )
}

/// One rule as Markdown, worded for its first example.
pub(crate) fn rule_page(rules: &RuleSet, read: Reader, rule: &Rule) -> String {
    let finding = rule
        .examples
        .wins
        .first()
        .and_then(|example| first_finding(rules, read, example))
        .filter(|finding| finding.rule == rule.id);
    rule.describe(
        finding.as_ref().map_or(&[], |finding| &finding.fixes),
        finding
            .as_ref()
            .and_then(|finding| finding.check.as_deref()),
    )
}

pub(crate) fn rule_reference(rules: &RuleSet, read: Reader) -> String {
    let head = "# Rules\n\nGenerated from `rules/` by `UPDATE_DOCS=1 cargo test rule_reference`. Each fix is worded for the example above it.\n";
    let pages = rules.all().iter().map(|rule| rule_page(rules, read, rule));
    [head.to_owned(), rules.index()]
        .into_iter()
        .chain(pages)
        .collect::<Vec<_>>()
        .join("\n")
}
