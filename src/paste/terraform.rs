//! Where in a configuration an error arose.

use crate::model::{Symptom};
use crate::text::pattern;

/// Fills in the address, file and line that the text gives.
pub(super) fn locate(symptom: &mut Symptom) {
    let Symptom { text, facts, .. } = symptom;
    let with = pattern!(
        r#" with ((?:module\.|data\.|[a-z0-9]+_[a-z0-9_]+\.)(?:[^ ,\[]|\[[^\]]*\])+)(?:,? on [^ ]+ line |,?$|, )"#
    );
    let leading = pattern!(
        r#"(?:^|[*-] |Error: )((?:module\.[^ :]+\.)?(?:data\.)?[a-z0-9]+_[a-z0-9_]+\.(?:[A-Za-z0-9_.-]|\[[^\]]*\])+)(?: \([a-z #0-9]+\))?: "#
    );
    let address = with.captures(text).or_else(|| leading.captures(text));
    facts.address = facts
        .address
        .take()
        .or(address.map(|found| found[1].to_owned()));
    if let Some(found) = pattern!(r" on ([^ ]+\.(?:tf|tofu|hcl)(?:\.json)?) line ([0-9]+)")
        .captures(text)
        .filter(|_| facts.file.is_none())
    {
        (facts.file, facts.line) = (Some(found[1].to_owned()), found[2].parse().ok());
    }
    // Terraform 0.12 names only the block, which is its address in the root module.
    let block =
        pattern!(r#" on [^ /\\]+ line [0-9]+, in resource "([a-z0-9_]+)" "([A-Za-z0-9_-]+)""#)
            .captures(text);
    facts.address = facts
        .address
        .take()
        .or(block.map(|found| format!("{}.{}", &found[1], &found[2])));
}

pub(super) fn without_location(text: &str) -> &str {
    let location = pattern!(r"(?: with [^ ]+,)? on [^ ]+ line [0-9]+, in .*$").find(text);
    // Older releases and some providers put the detail after the location.
    &text[..location
        .filter(|found| found.len() < 300)
        .map_or(text.len(), |found| found.start())]
}
