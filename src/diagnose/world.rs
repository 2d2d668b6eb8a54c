//! IAM as it stood at a given time: the snapshot, with later logged changes undone and earlier ones applied.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use crate::model::{Arn, Coverage, Time};
use crate::policy::Policy;
use crate::snapshot::{self, Account, Listing, Snapshot, named};
use crate::trail::{Change, Edit, Entity, History, Kind};

pub(crate) struct World<'w> {
    pub history: &'w History,
    pub snapshot: &'w Snapshot,
    /// By the address of the document, which lives as long as this does.
    parsed: Mutex<foldhash::HashMap<usize, Option<Arc<Policy>>>>,
}

/// Something that may be known, and the logged change that shows it, if one does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Known<'w, T> {
    pub value: Option<T>,
    pub change: Option<&'w Change>,
}

impl<T> Default for Known<'_, T> {
    fn default() -> Self {
        Self {
            value: None,
            change: None,
        }
    }
}

impl<'w, T> Known<'w, T> {
    fn stated(value: Option<T>) -> Self {
        Self {
            value,
            change: None,
        }
    }

    fn by(change: &'w Change, value: T) -> Self {
        Self {
            value: Some(value),
            change: Some(change),
        }
    }
}

#[derive(Default)]
pub(super) struct IdentityState<'w> {
    pub stored: Option<&'w snapshot::Identity>,
    pub exists: Known<'w, bool>,
    pub trust: Known<'w, &'w Value>,
    /// Whether the lists below are whole.
    pub complete: bool,
    pub inline: BTreeMap<&'w str, Option<&'w Value>>,
    pub attached: Vec<&'w str>,
    pub groups: Vec<&'w str>,
    pub boundary: Option<Option<&'w str>>,
}

#[derive(Default)]
pub(super) struct ProfileState<'w> {
    pub exists: Known<'w, bool>,
    /// The role's name or ARN; `Some(None)` for an empty profile.
    pub role: Known<'w, Option<&'w str>>,
}

fn document(value: &Value) -> Option<&Value> {
    Some(value).filter(|value| !value.is_null())
}

impl<'w> World<'w> {
    pub fn new(history: &'w History, snapshot: &'w Snapshot) -> Self {
        Self {
            history,
            snapshot,
            parsed: Mutex::default(),
        }
    }

    pub(super) fn coverage(&self) -> Coverage {
        Coverage {
            iam_accounts: self.snapshot.accounts.len() as u64,
            ..self.history.coverage.clone()
        }
    }

    pub(super) fn account(&self, id: &str) -> Option<&'w Account> {
        self.snapshot.accounts.get(id)
    }

    /// `None` for a document that does not parse, which then counts as unknown.
    pub(super) fn policy(&self, name: &str, document: &'w Value) -> Option<Arc<Policy>> {
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        parsed
            .entry(std::ptr::from_ref(document).addr())
            .or_insert_with(|| Policy::parse(name, document).ok().map(Arc::new))
            .clone()
    }

    /// The changes to undo, latest first, and those to apply, earliest first.
    fn changes(
        &self,
        entity: &Entity,
        at: Time,
        stored_in: Option<&Account>,
    ) -> (Vec<&'w Change>, Vec<&'w Change>) {
        let (mut earlier, mut later): (Vec<&Change>, Vec<_>) = self
            .history
            .changes_to(entity)
            .partition(|change| change.time <= at);
        if let Some(account) = stored_in {
            later.retain(|change| {
                account
                    .captured_at
                    .is_none_or(|captured| change.time <= captured)
            });
            // For the present, what the snapshot says stands unless the logs are known to be newer.
            earlier.retain(|change| {
                at < Time::MAX
                    || account
                        .captured_at
                        .is_some_and(|captured| change.time > captured)
            });
        }
        later.reverse();
        (later, earlier)
    }

    fn listed(&self, account: &str, listing: Listing, absent_as: String) -> Option<bool> {
        self.account(account)
            .filter(|account| {
                account.complete.contains(&listing) || account.absent.contains(&absent_as)
            })
            .map(|_| false)
    }

    pub(super) fn identity(
        &self,
        kind: Kind,
        account: &str,
        name: &str,
        at: Time,
    ) -> IdentityState<'w> {
        let owner = self.account(account);
        let stored = owner.and_then(|owner| {
            named(
                if kind == Kind::Role {
                    &owner.roles
                } else if kind == Kind::User {
                    &owner.users
                } else {
                    &owner.groups
                },
                name,
            )
        });
        let mut state = match stored {
            // Clocks differ by a second or two.
            Some(stored) if stored.created.is_some_and(|created| created.0 > at.0 + 2) => {
                IdentityState {
                    stored: Some(stored),
                    exists: Known::stated(Some(false)),
                    ..IdentityState::default()
                }
            }
            Some(stored) => IdentityState {
                stored: Some(stored),
                exists: Known::stated(Some(true)),
                trust: Known::stated(stored.trust.as_ref()),
                complete: stored.policies_known,
                inline: stored
                    .inline
                    .iter()
                    .map(|(name, document)| (name.as_str(), Some(document)))
                    .collect(),
                attached: stored.attached.iter().map(String::as_str).collect(),
                groups: stored.groups.iter().map(String::as_str).collect(),
                boundary: stored.policies_known.then_some(stored.boundary.as_deref()),
            },
            None => {
                let exists = (kind == Kind::Role)
                    .then(|| self.listed(account, Listing::Roles, format!("role/{name}")))
                    .flatten();
                IdentityState {
                    exists: Known::stated(exists),
                    ..IdentityState::default()
                }
            }
        };
        let (later, earlier) = self.changes(
            &Entity::new(kind, account, name),
            at,
            owner.filter(|_| stored.is_some()),
        );
        later.into_iter().for_each(|change| state.undo(change));
        earlier.into_iter().for_each(|change| state.apply(change));
        state
    }

    pub(super) fn role(&self, arn: &str, at: Time) -> IdentityState<'w> {
        Arn::parse(arn)
            .map(|arn| self.identity(Kind::Role, arn.account, arn.name(), at))
            .unwrap_or_default()
    }

    /// The document of a managed policy, a key or a bucket.
    pub(super) fn document(
        &self,
        entity: &Entity,
        account: &str,
        stored: Option<&'w Value>,
        at: Time,
    ) -> Known<'w, &'w Value> {
        static NO_STATEMENTS: std::sync::LazyLock<Value> =
            std::sync::LazyLock::new(|| serde_json::json!({"Statement": []}));
        let (later, earlier) = self.changes(
            entity,
            at,
            self.account(account).filter(|_| stored.is_some()),
        );
        let stated = |change: &'w Change| match &change.edit {
            Edit::Created { .. } if entity.kind() == Kind::Bucket => Some(Some(&*NO_STATEMENTS)),
            Edit::Created {
                document: value, ..
            }
            | Edit::Document(value) => Some(document(value)),
            Edit::DocumentRemoved => Some(Some(&*NO_STATEMENTS)),
            _ => None,
        };
        let logged = earlier.into_iter().rev().find_map(|change| {
            Some(Known {
                value: stated(change)?,
                change: Some(change),
            })
        });
        let stored = stored.filter(|_| !later.iter().any(|change| stated(change).is_some()));
        logged
            .filter(|logged| logged.value.is_some())
            .unwrap_or(Known::stated(stored))
    }

    pub(super) fn managed_policy(&self, arn: &str, at: Time) -> Option<Arc<Policy>> {
        // The one AWS managed policy whose content never changes.
        static ADMINISTRATOR: std::sync::LazyLock<Value> = std::sync::LazyLock::new(
            || serde_json::json!({"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}),
        );
        let account = Arn::parse(arn)?.account;
        let stored = self.snapshot.policies.get(arn).or(arn
            .ends_with(":aws:policy/AdministratorAccess")
            .then_some(&*ADMINISTRATOR));
        self.policy(
            arn,
            self.document(
                &Entity::new(Kind::Policy, account, arn),
                account,
                stored,
                at,
            )
            .value?,
        )
    }

    pub(super) fn profile(&self, account: &str, name: &str, at: Time) -> ProfileState<'w> {
        let owner = self.account(account);
        let stored = owner.and_then(|owner| named(&owner.instance_profiles, name));
        let mut state = match stored {
            Some(stored) if stored.created.is_some_and(|created| created.0 > at.0 + 2) => {
                ProfileState {
                    exists: Known::stated(Some(false)),
                    role: Known::default(),
                }
            }
            Some(stored) => ProfileState {
                exists: Known::stated(Some(true)),
                role: Known::stated(Some(stored.role.as_deref())),
            },
            None => ProfileState {
                exists: Known::stated(self.listed(
                    account,
                    Listing::InstanceProfiles,
                    format!("instance-profile/{name}"),
                )),
                role: Known::default(),
            },
        };
        let (later, earlier) = self.changes(
            &Entity::new(Kind::Profile, account, name),
            at,
            owner.filter(|_| stored.is_some()),
        );
        for change in later {
            (state.exists, state.role) = match &change.edit {
                Edit::Created { .. } => (Known::by(change, false), Known::default()),
                // A profile holds one role at most, and must be empty to be deleted.
                Edit::Link(_) | Edit::Deleted => (Known::by(change, true), Known::by(change, None)),
                Edit::Unlink(role) => (
                    Known::by(change, true),
                    Known::by(change, Some(role.as_str())),
                ),
                _ => continue,
            };
        }
        for change in earlier {
            (state.exists, state.role) = match &change.edit {
                Edit::Deleted => (Known::by(change, false), Known::default()),
                Edit::Created { .. } | Edit::Unlink(_) => {
                    (Known::by(change, true), Known::by(change, None))
                }
                Edit::Link(role) => (
                    Known::by(change, true),
                    Known::by(change, Some(role.as_str())),
                ),
                _ => continue,
            };
        }
        state
    }

    /// Whether the logs show that a key, alias, provider or policy existed.
    pub(super) fn existed(&self, entity: &Entity, at: Time) -> Known<'w, bool> {
        let (later, earlier) = self.changes(entity, at, None);
        let last = earlier
            .last()
            .map(|change| Known::by(change, !matches!(change.edit, Edit::Deleted)));
        let next = later.last().map(|change| {
            Known::by(
                change,
                !matches!(change.edit, Edit::Created { .. }) && change.operation != "CreateAlias",
            )
        });
        last.or(next).unwrap_or_default()
    }

    /// The key with this ARN in the snapshot.
    pub(super) fn stored_key(&self, arn: &str) -> Option<&'w snapshot::Key> {
        self.account(Arn::parse(arn)?.account)?.keys.get(arn)
    }

    /// The bucket's owner and state in the snapshot.
    pub(super) fn stored_bucket(&self, name: &str) -> Option<(&'w str, &'w snapshot::Bucket)> {
        self.snapshot
            .accounts
            .iter()
            .find_map(|(id, account)| Some((id.as_str(), account.buckets.get(name)?)))
    }
}

impl<'w> IdentityState<'w> {
    fn undo(&mut self, change: &'w Change) {
        self.exists = Known::by(change, true);
        match &change.edit {
            Edit::Created { .. } => {
                *self = Self {
                    exists: Known::by(change, false),
                    ..Self::default()
                }
            }
            Edit::Deleted => {
                *self = Self {
                    exists: self.exists,
                    ..Self::default()
                }
            }
            Edit::Document(_) => self.trust = Known::default(),
            Edit::PutInline(name, _) | Edit::DeleteInline(name) => {
                _ = self.inline.insert(name, None)
            }
            Edit::Attach(arn) => self.attached.retain(|attached| attached != arn),
            Edit::Detach(arn) => self.attached.push(arn),
            Edit::Link(group) => self.groups.retain(|joined| joined != group),
            Edit::Unlink(group) => self.groups.push(group),
            Edit::Boundary(_) => self.boundary = None,
            _ => {}
        }
    }

    fn apply(&mut self, change: &'w Change) {
        match &change.edit {
            Edit::Created {
                document: trust,
                boundary,
            } => {
                // The logs may lack some changes, so what the snapshot has of this same entity is kept.
                let is_stored = self.complete
                    && self
                        .stored
                        .and_then(|stored| stored.created)
                        .is_none_or(|created| created.0 + 60 >= change.time.0);
                if !is_stored {
                    // A service-linked role comes with policies that no record shows.
                    let is_whole = change.operation != "CreateServiceLinkedRole";
                    *self = Self {
                        complete: is_whole,
                        boundary: Some(boundary.as_deref()),
                        ..Self::default()
                    };
                }
                self.trust = document(trust).map_or(self.trust, |trust| Known::by(change, trust));
                // A policy put later did not exist yet.
                self.inline.retain(|_, document| document.is_some());
            }
            Edit::Deleted => {
                return *self = Self {
                    exists: Known::by(change, false),
                    ..Self::default()
                };
            }
            Edit::Document(trust) => {
                self.trust = Known {
                    value: document(trust),
                    change: Some(change),
                }
            }
            Edit::PutInline(name, value) => _ = self.inline.insert(name, document(value)),
            Edit::DeleteInline(name) => _ = self.inline.remove(name.as_str()),
            Edit::Attach(arn) if !self.attached.contains(&arn.as_str()) => self.attached.push(arn),
            Edit::Detach(arn) => self.attached.retain(|attached| attached != arn),
            Edit::Link(group) if !self.groups.contains(&group.as_str()) => self.groups.push(group),
            Edit::Unlink(group) => self.groups.retain(|joined| joined != group),
            Edit::Boundary(arn) => self.boundary = Some(arn.as_deref()),
            _ => {}
        }
        if matches!(change.edit, Edit::Created { .. }) || self.exists.value != Some(true) {
            self.exists = Known::by(change, true);
        }
    }
}
