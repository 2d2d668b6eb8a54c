//! Gives a rule file of version 1 the keys that its id stands for, from `version-1.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::rule::Rule;
use super::vocabulary::{LatentFault, Subject};

#[derive(Deserialize)]
struct Implied {
    subject: BTreeMap<String, Subject>,
    offers_undo: BTreeMap<String, bool>,
    generic: BTreeMap<String, bool>,
    latent: BTreeMap<String, Vec<LatentFault>>,
}

static IMPLIED: LazyLock<Implied> = LazyLock::new(|| {
    toml::from_str(include_str!("version-1.toml")).expect("the tests load a version 1 rule")
});

pub(super) fn upgrade(rule: &mut Rule) {
    fill(&mut rule.subject, &IMPLIED.subject, &rule.id);
    fill(&mut rule.offers_undo, &IMPLIED.offers_undo, &rule.id);
    fill(&mut rule.generic, &IMPLIED.generic, &rule.id);
    fill(&mut rule.latent, &IMPLIED.latent, &rule.id);
}

fn fill<T: Clone>(key: &mut T, by_id: &BTreeMap<String, T>, id: &str) {
    for (pattern, value) in by_id {
        let fits = match pattern.strip_suffix('*') {
            Some(prefix) => id.starts_with(prefix),
            None => id == pattern,
        };
        if fits {
            key.clone_from(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upgraded(id: &str) -> Rule {
        let fixture = include_str!("../../testdata/formats/v1/rules/bucket-not-empty.toml");
        let mut rule = Rule::parse("fixture", fixture).unwrap();
        rule.id = id.into();
        upgrade(&mut rule);
        rule
    }

    #[test]
    fn a_version_1_rule_means_what_its_id_meant() {
        assert_eq!(upgraded("scp-freeze").subject, Subject::Policy);
        assert_eq!(upgraded("my-scp-freeze").subject, Subject::Resource);
        let replacement = upgraded("instance-profile-no-role");
        assert_eq!(replacement.subject, Subject::Profile);
        assert_eq!(replacement.latent, [LatentFault::ProfileWithoutRole]);
        assert!(upgraded("missing-passrole").offers_undo);
        assert!(!upgraded("missing-passrole-too").offers_undo);
    }
}
