//! The `Condition` element.

use std::cmp::Ordering;
use std::net::IpAddr;

use ipnet::IpNet;

use super::Truth;
use super::glob::{self, Syntax, Template};
use super::request::Context;
use crate::model::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Test {
    Equal,
    EqualIgnoringCase,
    Like,
    Arn,
    Number(&'static [Ordering]),
    Date(&'static [Ordering]),
    Ip,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Quantifier {
    Single,
    All,
    Any,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub operator: String,
    pub key: String,
    values: Vec<Template>,
    test: Test,
    pub negated: bool,
    quantifier: Quantifier,
    if_exists: bool,
}

fn parse_test(name: &str) -> Option<Test> {
    use Ordering::{Equal, Greater, Less};
    let order = |relation: &str| -> Option<&'static [Ordering]> {
        match relation {
            "equals" => Some(&[Equal]),
            "lessthan" => Some(&[Less]),
            "lessthanequals" => Some(&[Less, Equal]),
            "greaterthan" => Some(&[Greater]),
            "greaterthanequals" => Some(&[Greater, Equal]),
            _ => None,
        }
    };
    Some(match name {
        "stringequals" | "binaryequals" => Test::Equal,
        "stringequalsignorecase" | "bool" => Test::EqualIgnoringCase,
        "stringlike" => Test::Like,
        "arnequals" | "arnlike" => Test::Arn,
        "ipaddress" => Test::Ip,
        "null" => Test::Null,
        _ => match name.strip_prefix("numeric") {
            Some(relation) => Test::Number(order(relation)?),
            None => Test::Date(order(name.strip_prefix("date")?)?),
        },
    })
}

impl Condition {
    pub(super) fn parse(
        operator: &str,
        key: &str,
        values: &[String],
        variables: bool,
    ) -> Result<Self, String> {
        let lower = operator.to_ascii_lowercase();
        let unknown = || format!("{operator:?} is no condition operator");
        let (quantifier, name) = match lower.split_once(':') {
            Some(("forallvalues", name)) => (Quantifier::All, name),
            Some(("foranyvalue", name)) => (Quantifier::Any, name),
            Some(_) => return Err(unknown()),
            None => (Quantifier::Single, lower.as_str()),
        };
        let plain = name.strip_suffix("ifexists");
        let test = parse_test(&plain.unwrap_or(name).replacen("not", "", 1)).ok_or_else(unknown)?;
        let syntax = Syntax {
            wildcards: matches!(test, Test::Like | Test::Arn),
            variables: variables
                && matches!(
                    test,
                    Test::Equal | Test::EqualIgnoringCase | Test::Like | Test::Arn
                ),
        };
        Ok(Self {
            operator: operator.to_owned(),
            key: key.to_owned(),
            values: values
                .iter()
                .map(|value| Template::parse(value, syntax))
                .collect(),
            test,
            negated: name.contains("not"),
            quantifier,
            if_exists: plain.is_some(),
        })
    }

    pub(super) fn holds(&self, context: &Context) -> Truth {
        let Some(actual) = context.get(&self.key) else {
            return Truth::Maybe;
        };
        if self.test == Test::Null && (self.quantifier == Quantifier::Single || !actual.is_empty())
        {
            let absent = if actual.is_empty() { "true" } else { "false" };
            return self
                .wanted()
                .any(|value| value.eq_ignore_ascii_case(absent))
                .into();
        }
        let each = actual.iter().map(|value| self.value_holds(value, context));
        match self.quantifier {
            // AWS counts a lone empty string as an empty set.
            Quantifier::All if actual.iter().all(String::is_empty) => Truth::Yes,
            _ if actual.is_empty() => {
                (self.if_exists || self.quantifier == Quantifier::Single && self.negated).into()
            }
            Quantifier::All => each.min().unwrap_or(Truth::Yes),
            Quantifier::Single if self.negated => each.min().unwrap_or(Truth::Yes),
            Quantifier::Single | Quantifier::Any => Truth::any(each),
        }
    }

    fn value_holds(&self, actual: &str, context: &Context) -> Truth {
        let comparable = match self.test {
            Test::Number(_) => actual.parse::<f64>().is_ok(),
            Test::Date(_) => instant(actual).is_some(),
            _ => true,
        };
        let found = Truth::any(
            self.values
                .iter()
                .map(|value| value.test(context, |wanted| compare(self.test, wanted, actual))),
        );
        found.negated_if(self.negated).min(comparable.into())
    }

    /// The values as the policy wrote them.
    pub fn wanted(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|value| value.source.as_str())
    }

    /// Whether a `*` stands where the operator takes it literally.
    pub fn has_dead_wildcard(&self) -> bool {
        matches!(self.test, Test::Equal | Test::EqualIgnoringCase)
            && self.wanted().any(|value| value.contains('*'))
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.key.as_str()).chain(self.values.iter().flat_map(Template::keys))
    }
}

fn compare(test: Test, wanted: &[u8], actual: &str) -> bool {
    let text = || std::str::from_utf8(wanted).unwrap_or_default();
    match test {
        Test::Equal => wanted == actual.as_bytes(),
        Test::EqualIgnoringCase => text()
            .chars()
            .flat_map(char::to_lowercase)
            .eq(actual.chars().flat_map(char::to_lowercase)),
        Test::Like => glob::matches(wanted, actual.as_bytes()),
        Test::Arn => arn_like(wanted, actual.as_bytes()),
        Test::Number(orders) => match (actual.parse::<f64>(), text().parse::<f64>()) {
            (Ok(actual), Ok(wanted)) => actual
                .partial_cmp(&wanted)
                .is_some_and(|order| orders.contains(&order)),
            _ => false,
        },
        Test::Date(orders) => instant(actual)
            .zip(instant(text()))
            .is_some_and(|(actual, wanted)| orders.contains(&actual.cmp(&wanted))),
        Test::Ip => network(text())
            .zip(network(actual))
            .is_some_and(|(range, address)| range.contains(&address)),
        Test::Null => false,
    }
}

/// Each of an ARN's six parts is matched by itself.
fn arn_like(pattern: &[u8], arn: &[u8]) -> bool {
    fn parts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        text.splitn(6, |&byte| byte == b':')
    }
    if parts(pattern).count() < 6 {
        return glob::matches(pattern, arn);
    }
    parts(arn).count() == 6
        && parts(pattern)
            .zip(parts(arn))
            .all(|(pattern, part)| glob::matches(pattern, part))
}

/// Milliseconds, from ISO 8601 or epoch seconds.
fn instant(text: &str) -> Option<i64> {
    let exact = chrono::DateTime::parse_from_rfc3339(text)
        .ok()
        .map(|time| time.timestamp_millis());
    exact.or_else(|| {
        text.parse()
            .ok()
            .or_else(|| Some(Time::parse(text)?.0))?
            .checked_mul(1000)
    })
}

fn network(text: &str) -> Option<IpNet> {
    text.parse()
        .ok()
        .or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}
