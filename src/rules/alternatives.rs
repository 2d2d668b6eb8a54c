//! Tests of the built-in patterns: each is short, and an example meets each of its alternatives.

use std::path::Path;

use regex_syntax::ast::{Ast, parse::Parser};

use super::named::{self, NamedPatterns, SHARED};
use super::pattern::compile;
use super::rule::Rule;
use super::set::RuleSet;
use crate::text::pattern;

const MAX_PATTERN_CHARACTERS: usize = 199;

/// From the folder rather than the binary, so that a new example needs no build.
fn rules() -> RuleSet {
    RuleSet::load(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("rules")]).unwrap()
}

fn written_patterns(rule: &Rule) -> Vec<&str> {
    let in_matches = rule.matches.iter().flat_map(|entry| entry.patterns());
    let mut sources: Vec<_> = in_matches.map(|pattern| pattern.source.as_str()).collect();
    sources.extend(rule.patterns.values().map(String::as_str));
    sources.sort_unstable();
    sources.dedup();
    sources
}

/// Everything in the rule's examples that a pattern can be held against.
fn example_texts(rule: &Rule) -> Vec<String> {
    let mut texts = Vec::new();
    for example in rule.examples.all() {
        for (symptom, _) in crate::diagnose::symptoms_in(&crate::paste::parse(example)) {
            let facts = symptom.facts;
            let on_facts = [
                facts.operation,
                facts.action,
                facts.principal,
                facts.resource,
                facts.address,
            ];
            texts.extend(on_facts.into_iter().flatten());
            texts.extend([symptom.text, symptom.nearby]);
        }
    }
    texts
}

/// The pattern's outermost alternatives, each a wording of its own; else the whole pattern.
fn alternatives(source: &str) -> Vec<&str> {
    // The stand-in for a name has the same length, so spans fit the source.
    let parsable = pattern!(r"\(\?&([a-z0-9-]+)\)").replace_all(source, "(?:${1})");
    let ast = Parser::new().parse(&parsable).unwrap();
    let Ast::Alternation(choice) = &ast else {
        return vec![source];
    };
    let spans = choice.asts.iter().map(Ast::span);
    spans
        .map(|span| &source[span.start.offset..span.end.offset])
        .collect()
}

fn unmet_alternatives<'s>(source: &'s str, own: &NamedPatterns, texts: &[String]) -> Vec<&'s str> {
    let mut unmet = alternatives(source);
    unmet.retain(|alternative| {
        let regex = compile(&named::expand(alternative, own).unwrap()).unwrap();
        !texts.iter().any(|text| regex.is_match(text.as_bytes()))
    });
    unmet
}

#[test]
fn an_alternative_without_an_example_is_found() {
    let texts = ["the role is not there".to_owned()];
    let unmet = unmet_alternatives("user|role (is|was) not|group", &SHARED, &texts);
    assert_eq!(unmet, ["user", "group"]);
}

#[test]
fn an_example_meets_every_alternative() {
    let mut unmet = Vec::new();
    let mut all_texts = Vec::new();
    for rule in rules().all() {
        let texts = example_texts(rule);
        for source in written_patterns(rule) {
            let own = unmet_alternatives(source, &rule.patterns, &texts);
            unmet.extend(own.iter().map(|text| format!("{}: {text}", rule.id)));
        }
        all_texts.extend(texts);
    }
    for (name, source) in SHARED.iter() {
        let own = unmet_alternatives(source, &SHARED, &all_texts);
        unmet.extend(own.iter().map(|text| format!("shared {name}: {text}")));
    }
    assert!(unmet.is_empty(), "no example meets:\n{}", unmet.join("\n"));
}

#[test]
fn patterns_are_short() {
    let rules = rules();
    let own = rules.all().iter().flat_map(written_patterns);
    for source in own.chain(SHARED.values().map(String::as_str)) {
        assert!(
            source.chars().count() <= MAX_PATTERN_CHARACTERS,
            "name the parts of {source}"
        );
    }
}
