//! One failure, or one run of the same failure, with everything that a check may ask about it.

use std::sync::{Arc, OnceLock};

use super::about::About;
use super::authorize::{self, Authorization};
use super::episode::Episode;
use super::rules::{Matched, RuleSet};
use super::world::World;
use crate::model::{Arn, Event, Layer, Symptom, Time};
use crate::policy::Policy;
use crate::trail::{Change, Edit, Entity, Kind};

pub(super) struct Case<'w> {
    pub world: &'w World<'w>,
    pub symptom: Symptom,
    pub episode: Option<Episode<'w>>,
    pub matched: Vec<Matched<'w>>,
    pub about: About,
    /// The time as of which IAM's state is judged.
    pub at: Time,
    /// A pasted record that the logs do not hold.
    pasted: Option<Box<Event>>,
    authorization: OnceLock<Option<Arc<Authorization>>>,
    breaking_changes: OnceLock<Vec<Bearing<'w>>>,
}

/// A change that could bear on the case, and the layer that it alters.
pub(super) type Bearing<'w> = (&'w Change, Option<Layer>);

/// `None` for a change that does not bear on the case.
type Bears<'b> = &'b dyn Fn(&Change) -> Option<Option<Layer>>;

impl<'w> Case<'w> {
    pub fn new(
        rules: &'w RuleSet,
        world: &'w World<'w>,
        symptom: Symptom,
        episode: Option<Episode<'w>>,
        from_log: bool,
    ) -> Self {
        let matched = rules.matching(&symptom, from_log);
        let at = episode.map_or(Time::MAX, |episode| {
            if episode.recovered.is_some() {
                episode.first()
            } else {
                episode.last()
            }
        });
        let about = About::new(
            &symptom,
            episode.map(|episode| &episode.failure.event),
            episode,
            &matched,
            world,
            at,
        );
        let mut case = Self {
            world,
            symptom,
            episode,
            matched,
            about,
            at,
            pasted: None,
            authorization: OnceLock::new(),
            breaking_changes: OnceLock::new(),
        };
        // A fix made just before the last failure has not taken hold yet, so the state before it is the cause.
        if let Some(episode) = episode
            .filter(|episode| episode.recovered.is_none() && episode.first() < episode.last())
        {
            let from = Time((episode.last().0 - 60).max(episode.first().0 + 1));
            case.at = case
                .changes(from, episode.last())
                .first()
                .map_or(at, |(change, _)| Time(change.time.0 - 1));
        }
        case
    }

    pub fn of_record(
        rules: &'w RuleSet,
        world: &'w World<'w>,
        symptom: Symptom,
        event: Event,
    ) -> Self {
        let (matched, at) = (rules.matching(&symptom, true), event.time);
        let about = About::new(&symptom, Some(&event), None, &matched, world, at);
        Self {
            world,
            symptom,
            episode: None,
            matched,
            about,
            at,
            pasted: Some(Box::new(event)),
            authorization: OnceLock::new(),
            breaking_changes: OnceLock::new(),
        }
    }

    pub fn event(&self) -> Option<&Event> {
        self.episode
            .map(|episode| &episode.failure.event)
            .or(self.pasted.as_deref())
    }

    pub fn account(&self) -> &str {
        self.symptom.facts.account.as_deref().unwrap_or_default()
    }

    pub fn caller(&self) -> Option<Arn<'_>> {
        self.symptom.facts.caller.as_deref().and_then(Arn::parse)
    }

    /// The refused request against the policies of its time.
    pub fn authorization(&self) -> Option<&Arc<Authorization>> {
        self.authorization
            .get_or_init(|| {
                authorize::refused_request(
                    self.world,
                    &self.symptom,
                    self.event(),
                    &self.about,
                    self.at,
                )
                .map(Arc::new)
            })
            .as_ref()
    }

    /// The role, where the refused request is to pass one.
    pub fn passed_role(&self) -> Option<&String> {
        self.authorization()
            .filter(|found| found.request.action == "iam:PassRole")?
            .request
            .resource
            .as_ref()
    }

    /// The changes in that span, both ends included, that could cause or mend this failure. In time order.
    pub fn changes(&self, from: Time, to: Time) -> Vec<Bearing<'w>> {
        let mut found = Vec::new();
        if self.world.history.changes_between(from, to).is_empty() {
            return found;
        }
        let mut add = |entity: Entity, bears: Bears<'_>| {
            let changes = self
                .world
                .history
                .changes_to(&entity)
                .filter(|change| (from..=to).contains(&change.time));
            found.extend(changes.filter_map(|change| Some((change, bears(change)?))));
        };
        let (about, symptom, account) = (&self.about, &self.symptom, self.account());
        let text = symptom.text.to_ascii_lowercase();
        let names_an_action = symptom.facts.action.is_some() && !about.assumes_a_role();

        if symptom.denied
            || text.contains("invalidclienttokenid")
            || text.contains("invalidaccesskeyid")
        {
            self.each_caller_entity(from, &mut add);
            add(Entity::new(Kind::Organization, "", ""), &|_| {
                Some(Some(Layer::Scp))
            });
        }
        if let Some(role) = about
            .role
            .as_deref()
            .and_then(Arn::parse)
            .filter(|_| !names_an_action && about.profile.is_none())
        {
            let about_permissions = !about.assumes_a_role()
                && !symptom.denied
                && !text.contains("assum")
                && !text.contains("trust")
                || text.contains("permission") && !about.assumes_a_role();
            add(
                Entity::new(Kind::Role, role.account, role.name()),
                &|change| match change.edit {
                    Edit::Created { .. } | Edit::Deleted => Some(None),
                    Edit::Document(_) => Some(Some(Layer::Trust)),
                    _ => about_permissions.then_some(None),
                },
            );
        }
        if let Some(profile) = about.profile.as_ref().filter(|_| !names_an_action) {
            add(Entity::new(Kind::Profile, account, profile), &|_| {
                Some(None)
            });
        }
        let own_policy = |change: &Change| {
            Some(
                matches!(
                    change.edit,
                    Edit::Document(_) | Edit::DocumentRemoved | Edit::Granted
                )
                .then_some(Layer::Resource),
            )
        };
        if let Some(key) = &about.key {
            let owner = Arn::parse(key).map_or(account, |arn| arn.account);
            add(
                Entity::new(
                    if key.contains("alias/") {
                        Kind::Alias
                    } else {
                        Kind::Key
                    },
                    owner,
                    key,
                ),
                &own_policy,
            );
        }
        if let Some(bucket) = &about.bucket {
            add(Entity::new(Kind::Bucket, "", bucket), &own_policy);
        }
        if let Some(url) = &about.oidc_url {
            add(Entity::new(Kind::Provider, account, url), &|_| Some(None));
        }
        if let Some(policy) = symptom
            .facts
            .resource
            .as_deref()
            .filter(|resource| resource.contains(":policy/") && !names_an_action)
        {
            add(Entity::new(Kind::Policy, account, policy), &|_| Some(None));
        }
        // AWS names the layer that refused, and changes to the others are beside the point.
        found.retain(|(_, layer)| {
            symptom.layer.is_none()
                || layer.is_none()
                || *layer == symptom.layer
                || *layer == Some(Layer::Scp) && symptom.layer == Some(Layer::Rcp)
        });
        found.sort_by_key(|(change, _)| (change.time, change.id));
        found.dedup_by_key(|(change, _)| change.id);
        found
    }

    fn each_caller_entity(&self, from: Time, add: &mut dyn FnMut(Entity, Bears<'_>)) {
        let Some(caller) = self.caller() else { return };
        let kind = if caller.is_role() {
            Kind::Role
        } else {
            Kind::User
        };
        let action = self.about.action.as_deref().map(str::to_ascii_lowercase);
        let own = |change: &Change| match change.edit {
            Edit::Document(_) => None,
            Edit::Granted => (!self.symptom.denied).then_some(None),
            Edit::Boundary(_) => Some(Some(Layer::Boundary)),
            _ => Some(Some(Layer::Identity)),
        };
        // A policy that is known to say nothing of the action can neither grant nor deny it.
        let is_beside_the_point = |change: &Change| {
            let edit = &change.edit;
            let policy = match edit {
                Edit::DeleteInline(name) => {
                    let before = self.world.identity(
                        kind,
                        caller.account,
                        caller.name(),
                        Time(change.time.0 - 1),
                    );
                    before
                        .inline
                        .get(name.as_str())
                        .and_then(|document| self.world.policy(name, (*document)?))
                }
                Edit::Attach(arn) | Edit::Detach(arn) => self.world.managed_policy(arn, self.at),
                Edit::PutInline(name, document) => Policy::parse(name, document).ok().map(Arc::new),
                _ => None,
            };
            // A message that names no action may hide one that the call depends on.
            let hidden = if self.symptom.facts.action.is_none() {
                &["iam:passrole", "kms:decrypt", "kms:generatedatakey"][..]
            } else {
                &[]
            };
            // A policy put in place of another may have dropped the action, if the call used to work.
            let may_replace = matches!(edit, Edit::PutInline(..))
                && self.episode.is_some_and(|episode| episode.worked.is_some());
            policy
                .zip(action.as_deref())
                .is_some_and(|(policy, action)| {
                    !may_replace
                        && !policy.statements.iter().any(|statement| {
                            hidden
                                .iter()
                                .chain([&action])
                                .any(|action| statement.covers_action(action))
                        })
                })
        };
        add(
            Entity::new(kind, caller.account, caller.name()),
            &|change| own(change).filter(|_| !is_beside_the_point(change)),
        );
        for time in [from, self.at] {
            let state = self
                .world
                .identity(kind, caller.account, caller.name(), time);
            let edited = |layer| {
                move |change: &Change| {
                    matches!(change.edit, Edit::Document(_)).then_some(Some(layer))
                }
            };
            state.attached.iter().for_each(|arn| {
                add(
                    Entity::new(Kind::Policy, caller.account, arn),
                    &edited(Layer::Identity),
                )
            });
            state.boundary.flatten().into_iter().for_each(|arn| {
                add(
                    Entity::new(Kind::Policy, caller.account, arn),
                    &edited(Layer::Boundary),
                )
            });
            state
                .groups
                .iter()
                .for_each(|group| add(Entity::new(Kind::Group, caller.account, group), &own));
        }
    }

    /// The changes between the last success and the first failure.
    pub fn breaking_changes(&self) -> &[Bearing<'w>] {
        self.breaking_changes
            .get_or_init(|| self.find_breaking_changes())
    }

    fn find_breaking_changes(&self) -> Vec<Bearing<'w>> {
        let Some(episode) = self.episode else {
            return Vec::new();
        };
        let Some(worked) = episode.worked else {
            return self.withdrawn_permissions(episode);
        };
        let mut changes = self.changes(Time(worked.time.0 - 60), episode.first());
        // A change takes a moment to hold, so a removal may come just before the last success.
        changes.retain(|(change, _)| change.time >= worked.time || !change.edit.may_enable());
        changes
    }

    /// For a call not seen to work on this resource: removals since it worked on another, or of a policy that had its action.
    fn withdrawn_permissions(&self, episode: Episode<'w>) -> Vec<Bearing<'w>> {
        let action = self
            .about
            .action
            .as_deref()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let had_it = |change: &Change| {
            let Edit::Detach(arn) = &change.edit else {
                return false;
            };
            let policy = self.world.managed_policy(arn, change.time);
            policy.is_some_and(|policy| {
                policy
                    .statements
                    .iter()
                    .any(|statement| statement.allows && statement.covers_action(&action))
            })
        };
        let mut changes = if self.symptom.denied {
            self.changes(Time::MIN, episode.first())
        } else {
            Vec::new()
        };
        let is_since_it_worked = |change: &Change| {
            episode
                .worked_on_another(self.world)
                .is_some_and(|worked| change.time >= worked.time)
        };
        changes.retain(|(change, _)| {
            matches!(
                change.edit,
                Edit::Detach(_) | Edit::DeleteInline(_) | Edit::Unlink(_)
            ) && is_since_it_worked(change)
                || had_it(change)
        });
        changes
    }

    /// The changes between the first failure and the recovery.
    pub fn mending_changes(&self) -> Vec<Bearing<'w>> {
        let span = self
            .episode
            .and_then(|episode| Some((episode.first(), episode.recovered?)));
        let mut changes = span
            .map(|(failed, recovered)| self.changes(Time(failed.0 + 1), recovered.time))
            .unwrap_or_default();
        // The call's own success may be a change too.
        changes.retain(|(change, _)| span.is_some_and(|(_, recovered)| recovered.id != change.id));
        changes
    }
}
