//! Replaces account ids, session names, emails and IP addresses, each value always by the same stand-in.

use std::collections::{BTreeMap, HashMap};
use std::net::{Ipv4Addr, Ipv6Addr};

use regex::Captures;
use serde_json::Value;

use crate::text::identifier;
use crate::model::{Report};
use crate::text::pattern;

#[derive(Default)]
pub(crate) struct Redactor {
    /// For each kind, the number given to each value.
    numbers: HashMap<&'static str, HashMap<String, usize>>,
    /// Other spellings of values, which no pattern would find.
    spellings: BTreeMap<String, String>,
}

impl Redactor {
    pub fn redact(mut self, mut report: Report) -> Report {
        report
            .findings
            .iter_mut()
            .map(|finding| &mut finding.facts)
            .chain(
                report
                    .unexplained
                    .iter_mut()
                    .map(|failure| &mut failure.facts),
            )
            .for_each(|facts| facts.account_name = None);
        let mut json = serde_json::to_value(&report).expect("a report has only text for keys");
        each_text(&mut json, &mut |text| *text = self.by_pattern(text));
        if let Ok(others) = aho_corasick::AhoCorasick::builder()
            .match_kind(aho_corasick::MatchKind::LeftmostLongest)
            .build(self.spellings.keys())
        {
            let stand_ins: Vec<_> = self.spellings.values().collect();
            each_text(&mut json, &mut |text| {
                *text = others.replace_all(text, &stand_ins)
            });
        }
        let mut redacted: Report =
            serde_json::from_value(json).expect("only free text was changed");
        for (new, old) in redacted.findings.iter_mut().zip(report.findings) {
            (new.occurrences, new.input_line, new.input) = (
                old.occurrences,
                old.input_line,
                old.input.map(|input| self.by_pattern(&input)),
            );
        }
        Report {
            is_about_paste: report.is_about_paste,
            ..redacted
        }
    }

    fn number(&mut self, kind: &'static str, value: &str) -> usize {
        let known = self.numbers.entry(kind).or_default();
        let next = known.len() + 1;
        *known.entry(value.to_owned()).or_insert(next)
    }

    fn by_pattern(&mut self, text: &str) -> String {
        let session = pattern!(
            r#"(assumed-role/[^/ ]+/|federated-user/|\(session |AROA[A-Z0-9]{12,}:|--role-session-name )([^ "')]*[^ "').,:])"#
        );
        let text = session.replace_all(text, |found: &Captures<'_>| {
            let stand_in = format!("session-{}", self.number("session", &found[2]));
            // A plain word such as `terraform` is left alone elsewhere.
            if found[2].len() >= 6
                && !found[2].chars().all(char::is_alphabetic)
                && !found[2]
                    .chars()
                    .all(|letter| letter.is_ascii_uppercase() || letter == '_')
            {
                self.spellings.insert(found[2].to_owned(), stand_in.clone());
            }
            format!("{}{stand_in}", &found[1])
        });
        let text =
            pattern!(r"[A-Za-z0-9._%+-]+(?:@|%40)[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}")
                .replace_all(&text, |found: &Captures<'_>| {
                    let stand_in = format!(
                        "user-{}@example.com",
                        self.number("email", &found[0].to_ascii_lowercase())
                    );
                    self.spellings
                        .insert(identifier(&found[0]), identifier(&stand_in));
                    stand_in
                });
        // A UUID's last group may be twelve digits too.
        let text = pattern!(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{12,}").replace_all(
            &text,
            |found: &Captures<'_>| match found[0].len() {
                12 => format!("{:012}", self.number("account", &found[0])),
                _ => found[0].to_owned(),
            },
        );
        let text =
            pattern!(r"(ip-|ec2-)([0-9]{1,3}(?:-[0-9]{1,3}){3})|[0-9]{1,3}(?:\.[0-9]{1,3}){3}")
                .replace_all(&text, |found: &Captures<'_>| {
                    let address = found
                        .get(2)
                        .map_or(&found[0], |dashed| dashed.as_str())
                        .replace('-', ".")
                        .parse::<Ipv4Addr>()
                        .ok();
                    let Some(address) = address.filter(|address| {
                        !address.is_link_local()
                            && !address.is_loopback()
                            && !address.is_unspecified()
                    }) else {
                        return found[0].to_owned();
                    };
                    let stand_in = Ipv4Addr::from_bits(
                        Ipv4Addr::new(198, 18, 0, 0).to_bits()
                            + self.number("ipv4", &address.to_string()) as u32,
                    )
                    .to_string();
                    found.get(1).map_or(stand_in.clone(), |prefix| {
                        format!("{}{}", prefix.as_str(), stand_in.replace('.', "-"))
                    })
                });
        let text = pattern!(r"(?-u:\b)[23fF][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}").replace_all(
            &text,
            |found: &Captures<'_>| {
                let address = [&found[0], found[0].trim_end_matches(':')]
                    .into_iter()
                    .find_map(|text| text.parse::<Ipv6Addr>().ok());
                address.map_or(found[0].to_owned(), |address| {
                    format!("2001:db8::{:x}", self.number("ipv6", &address.to_string()))
                })
            },
        );
        text.into_owned()
    }
}

fn each_text(value: &mut Value, change: &mut dyn FnMut(&mut String)) {
    const NOT_FREE_TEXT: [&str; 15] = [
        "fingerprint",
        "links",
        "rule",
        "severity",
        "confidence",
        "status",
        "kind",
        "result",
        "time",
        "first_seen",
        "last_seen",
        "first_record",
        "last_record",
        "cause",
        "layer",
    ];
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(members) => {
            for (key, member) in members
                .iter_mut()
                .filter(|(key, _)| !NOT_FREE_TEXT.contains(&key.as_str()))
            {
                if key == "statement" {
                    in_statement(member, change)
                } else {
                    each_text(member, change)
                }
            }
        }
        _ => {}
    }
}

/// A policy may hold an account id as a number, or within a condition's key.
fn in_statement(value: &mut Value, change: &mut dyn FnMut(&mut String)) {
    match value {
        Value::Number(number) if number.to_string().len() == 12 => {
            *value = number.to_string().into();
            in_statement(value, change);
        }
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| in_statement(item, change)),
        Value::Object(members) => {
            for (mut key, mut member) in std::mem::take(members) {
                change(&mut key);
                in_statement(&mut member, change);
                members.insert(key, member);
            }
        }
        _ => {}
    }
}
