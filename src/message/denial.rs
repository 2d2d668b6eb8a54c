//! `User: PRINCIPAL is not authorized to perform: ACTION [on resource: RESOURCE] [REASON[: POLICY]]`

use crate::text::first_word;
use crate::model::{Layer, Symptom};
use crate::text::pattern;

pub(super) fn read(symptom: &mut Symptom) {
    let Symptom { text, facts, .. } = symptom;
    let lower = text.to_ascii_lowercase();
    let after = |from: usize, marker: &str| {
        lower[from..]
            .find(marker)
            .map(|at| from + at + marker.len())
    };

    let refusal = after(0, "not authorized to perform");
    symptom.denied |= refusal.is_some() || lower.contains("access denied");
    facts.principal = principal(text, &lower).map(str::to_owned);
    let action =
        pattern!(r#"(?i-u:not authorized to perform):? ?[\\"']*([A-Za-z0-9-]+:[A-Za-z0-9*]+)"#)
            .captures(text);
    if let Some(action) = action.and_then(|found| found.get(1)) {
        facts.action = Some(action.as_str().to_owned());
        let rest = &text[action.end()..];
        let named = pattern!(r#"^[\\"']* on (?:the )?resource(?:\(s\)|s)?:? ?"#).find(rest);
        facts.resource = named
            .and_then(|found| resource(&rest[found.end()..]))
            .map(str::to_owned);
    }

    if facts.action.is_none() && symptom.denied {
        let worded = pattern!(
            r#"(?:allows the|permissions? (?:to|for)(?: call| perform)?|[Aa]ction:?|[Mm]issing) ["'`\[]?([a-z0-9-]+:[A-Z][A-Za-z0-9]+)"#
        );
        facts.action = worded.captures(text).map(|found| found[1].to_owned());
    }

    let explicit = after(0, "explicit deny");
    symptom.explicit_deny = explicit.is_some();
    symptom.denied |= after(0, "with an explicit deny").is_some();
    let Some(reason) = explicit.or_else(|| after(0, "because no ")) else {
        return;
    };
    let words = lower[reason..]
        .trim_start_matches(" in ")
        .trim_start_matches("an ")
        .trim_start_matches("a ")
        .trim_start_matches("the ");
    symptom.layer = layer(words);
    symptom.denied |= symptom.layer.is_some();
    let named = pattern!(r"^[A-Za-z -]+: (arn:.*)").captures(&text[reason..]);
    symptom.deny_policy = named.map(|found| first_word(&found[1]).to_owned());
}

fn layer(words: &str) -> Option<Layer> {
    let layers = [
        ("vpc endpoint policy transitively", Layer::Scp),
        ("identity-based", Layer::Identity),
        ("resource-based", Layer::Resource),
        ("permissions boundary", Layer::Boundary),
        ("session", Layer::Session),
        ("service control", Layer::Scp),
        ("resource control", Layer::Rcp),
        ("vpc endpoint", Layer::Endpoint),
        ("role trust", Layer::Trust),
    ];
    layers
        .into_iter()
        .find(|(start, _)| words.starts_with(start))
        .map(|(_, layer)| layer)
}

fn principal<'a>(text: &'a str, lower: &str) -> Option<&'a str> {
    let before = &text[..lower.find(" is not authorized")?];
    let labelled = before.rfind("User: ").map(|at| at + "User: ".len());
    let start = before.rfind("arn:").max(labelled)?;
    let rest = before[start..].trim_matches(['"', '\'', '\\', '`']);
    let word = first_word(rest);
    // Only what stands directly before the refusal is the caller.
    (!word.is_empty() && (labelled.is_some() || word.len() + 2 >= rest.len())).then_some(word)
}

fn resource(text: &str) -> Option<&str> {
    let text = text.trim_start_matches('\\');
    if let Some(quoted) = text.strip_prefix(['"', '\'']) {
        return quoted
            .split(['"', '\'', '\\'])
            .next()
            .filter(|name| !name.is_empty());
    }
    // IAM writes `role NAME` where other services write an ARN.
    let kind = pattern!(r"^(?:role|user|group|policy|instance profile) ")
        .find(text)
        .map_or(0, |found| found.end());
    let name = first_word(&text[kind..]);
    let is_prose = matches!(name, "" | "because" | "with" | "associated");
    (!is_prose).then(|| {
        if name.starts_with("arn:") {
            name
        } else {
            &text[..kind + name.len()]
        }
    })
}
