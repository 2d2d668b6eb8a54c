//! Where a KMS key really is, and in what state.

use super::outcome::{Input, Outcome, Proof, Weight, cite_around};
use crate::diagnose::case::Case;
use crate::diagnose::cite;
use crate::edit::{EditKind, Entity, EntityKind, KeyState};
use crate::history::Class;
use crate::model::{Arn, Confidence, Evidence, is_account_id};

/// The shortest wait before a scheduled deletion.
const MIN_DELETION_WAIT_SECONDS: i64 = 7 * 86_400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Elsewhere {
    Account,
    /// In the same account.
    Region,
}

/// Where KMS looked.
struct Sought<'c> {
    /// `key/ID` or `alias/NAME`.
    resource: String,
    account: &'c str,
    region: &'c str,
}

/// An ARN that the inputs show for a key's id or alias.
struct Place {
    arn: String,
    evidence: Evidence,
}

impl<'c> Sought<'c> {
    fn new(case: &'c Case<'_>) -> Option<Self> {
        let key = case.targets.key.as_deref()?;
        if let Some(arn) = Arn::parse(key) {
            return Some(Self {
                resource: arn.resource.to_owned(),
                account: arn.account,
                region: arn.region,
            });
        }
        Some(Self {
            resource: if key.contains('/') {
                key.to_owned()
            } else {
                format!("key/{key}")
            },
            account: case.account(),
            region: case.symptom.facts.region.as_deref().unwrap_or_default(),
        })
    }

    /// Aliases and multi-Region keys can be in several places at once.
    fn is_unique(&self) -> bool {
        self.resource.starts_with("key/") && !self.resource.starts_with("key/mrk-")
    }

    fn entity(&self) -> Entity {
        let kind = if self.resource.starts_with("alias/") {
            EntityKind::Alias
        } else {
            EntityKind::Key
        };
        Entity::new(kind, self.account, &self.resource)
    }

    fn is_named_by(&self, arn: &str) -> bool {
        Arn::parse(arn).is_some_and(|arn| arn.service == "kms" && arn.resource == self.resource)
    }

    fn places(&self, case: &Case<'_>) -> Vec<Place> {
        let mut places = Vec::new();
        for seen in case.state.history().sightings(&self.resource) {
            if self.is_named_by(&seen.arn) {
                places.push(Place {
                    arn: seen.arn.clone(),
                    evidence: cite::sighting(case.state, seen),
                });
            }
        }
        for (id, account) in case.state.accounts() {
            for arn in account.keys_named(&self.resource) {
                if let Some((start, _)) = arn.split_once("key/") {
                    let arn = format!("{start}{}", self.resource);
                    places.push(Place {
                        evidence: cite::file(case.state, id, &format!("{arn} exists")),
                        arn,
                    });
                }
            }
        }
        places
    }

    /// How a place differs from where KMS looked; `None` if in nothing that is known.
    fn difference(&self, case: &Case<'_>, place: Arn<'_>) -> Option<Elsewhere> {
        let region = match case.event() {
            // "Invalid arn" means that the key's own ARN was sent to another region.
            Some(event) if case.symptom.text.contains("Invalid arn") => &event.region,
            _ => self.region,
        };
        if is_account_id(self.account) && place.account != self.account {
            Some(Elsewhere::Account)
        } else if !self.region.is_empty() && place.region != region {
            Some(Elsewhere::Region)
        } else {
            None
        }
    }
}

pub(super) fn elsewhere(case: &Case<'_>, wanted: Elsewhere) -> Outcome {
    let sought = match Sought::new(case) {
        // Every account has AWS's own aliases.
        Some(sought) if !sought.resource.starts_with("alias/aws/") => sought,
        _ => return Outcome::Silent,
    };
    let places = sought.places(case);
    let parsed: Vec<_> = places
        .iter()
        .filter_map(|place| Some((place, Arn::parse(&place.arn)?)))
        .collect();
    let knows_account = is_account_id(sought.account);
    let is_here = knows_account
        && parsed
            .iter()
            .any(|(_, arn)| sought.difference(case, *arn).is_none());
    match parsed
        .iter()
        .find(|(_, arn)| sought.difference(case, *arn) == Some(wanted))
    {
        Some((place, arn)) if sought.is_unique() || !is_here => {
            let evidence = [place.evidence.clone()];
            let proof = if sought.is_unique() && knows_account && !is_here {
                Proof::likely(Weight::Decisive, evidence).rated(Confidence::Confirmed)
            } else {
                Proof::likely(Weight::Supports, evidence)
            };
            proof
                .with("real_key", &place.arn)
                .with("real_account", arn.account)
                .with("real_region", arn.region)
                .holds()
        }
        _ if sought.is_unique() && knows_account && !places.is_empty() => {
            Outcome::Fails(format!("the key is {}", places[0].arn))
        }
        _ => Outcome::Needs(Input::OtherPlaces),
    }
}

pub(super) fn absent(case: &Case<'_>) -> Outcome {
    let Some(sought) = Sought::new(case) else {
        return Outcome::Silent;
    };
    let existed = case.state.existed(&sought.entity(), case.at);
    let change = match existed.change {
        Some(change) if change.account == sought.account && change.region == sought.region => {
            change
        }
        _ => return Outcome::Silent,
    };
    if existed.value == Some(false) {
        let mut proof = Proof::likely(Weight::Decisive, [cite_around(case, change)]);
        if change.time > case.at {
            let wait = change.time.after(case.at);
            proof = proof.summarised(&format!(
                "{} was created only {wait} after the call.",
                sought.resource
            ));
        }
        return proof.holds();
    }
    let was_scheduled = matches!(
        change.edit.kind,
        EditKind::KeyState(KeyState::PendingDeletion)
    );
    if was_scheduled && change.time.plus(MIN_DELETION_WAIT_SECONDS) <= case.at {
        return Proof::likely(Weight::Shows, [cite::change(case.state, change)]).holds();
    }
    Outcome::Silent
}

pub(super) fn unusable(case: &Case<'_>) -> Outcome {
    let is_not_found = case.symptom.codes.iter().any(|code| code == "notfound");
    let state = match Sought::new(case) {
        Some(sought) if !is_not_found => key_state(case, &sought),
        _ => None,
    };
    match state {
        Some((state, _)) if state == KeyState::Enabled.as_str() => {
            Outcome::Fails("the key is enabled".into())
        }
        Some((_, evidence)) => Proof::likely(Weight::Shows, [evidence]).holds(),
        None => Outcome::Silent,
    }
}

/// As KMS spells it, with what shows it.
fn key_state<'a>(case: &Case<'a>, sought: &Sought<'_>) -> Option<(&'a str, Evidence)> {
    let changes = case.state.history().changes_to(&sought.entity());
    if let Some(change) = changes.last(&[Class::Setting], case.at)
        && let EditKind::KeyState(state) = change.edit.kind
    {
        return Some((state.as_str(), cite::change(case.state, change)));
    }
    let Sought {
        resource,
        account,
        region,
    } = sought;
    let arn = format!(
        "arn:{}:kms:{region}:{account}:{resource}",
        case.targets.partition
    );
    let state = case.state.stored_key(&arn)?.state.as_deref()?;
    Some((
        state,
        cite::file(case.state, account, &format!("the key is {state}")),
    ))
}
