//! Where in a Terraform configuration an error arose. `distinct` tells errors apart by it.

use crate::model::Symptom;
use crate::text::pattern;

/// Older releases and some providers put the detail after the location, which makes it this long.
const MAX_LOCATION_BYTES: usize = 300;

/// Fills in the address, file and line that the text gives.
pub(super) fn locate(symptom: &mut Symptom) {
    let Symptom { text, facts, .. } = symptom;
    if facts.address.is_none() {
        facts.address = stated_address(text).or_else(|| address_of_block(text));
    }
    let place = pattern!(r" on ([^ ]+\.(?:tf|tofu|hcl)(?:\.json)?) line ([0-9]+)");
    if facts.file.is_none()
        && let Some(found) = place.captures(text)
    {
        facts.file = Some(found[1].to_owned());
        facts.line = found[2].parse().ok();
    }
}

fn stated_address(text: &str) -> Option<String> {
    let with = pattern!(concat!(
        r" with ((?:module\.|data\.|[a-z0-9]+_[a-z0-9_]+\.)(?:[^ ,\[]|\[[^\]]*\])+)",
        r"(?:,? on [^ ]+ line |,?$|, )",
    ));
    let leading = pattern!(concat!(
        r"(?:^|[*-] |Error: )",
        r"((?:module\.[^ :]+\.)?(?:data\.)?[a-z0-9]+_[a-z0-9_]+\.(?:[A-Za-z0-9_.-]|\[[^\]]*\])+)",
        r"(?: \([a-z #0-9]+\))?: ",
    ));
    let found = with.captures(text).or_else(|| leading.captures(text))?;
    Some(found[1].to_owned())
}

/// Terraform 0.12 names only the block, which is its address in the root module.
fn address_of_block(text: &str) -> Option<String> {
    let block =
        pattern!(r#" on [^ /\\]+ line [0-9]+, in resource "([a-z0-9_]+)" "([A-Za-z0-9_-]+)""#);
    let found = block.captures(text)?;
    Some(format!("{}.{}", &found[1], &found[2]))
}

pub(super) fn without_location(text: &str) -> &str {
    match pattern!(r"(?: with [^ ]+,)? on [^ ]+ line [0-9]+, in .*$").find(text) {
        Some(location) if location.len() < MAX_LOCATION_BYTES => &text[..location.start()],
        _ => text,
    }
}
