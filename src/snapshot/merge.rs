//! Joins what several IAM files say.

use super::by_name::ByName;
use super::format::{Account, Identity, Snapshot};

impl Snapshot {
    /// Where both know an entity, the fuller or else the later one stands.
    pub fn merge(&mut self, other: Self) {
        self.policies.extend(other.policies);
        self.gaps.extend(other.gaps);
        for (id, theirs) in other.accounts {
            self.accounts.entry(id).or_default().merge(theirs);
        }
    }
}

impl Account {
    fn merge(&mut self, other: Self) {
        let identities = [
            (&mut self.roles, other.roles),
            (&mut self.users, other.users),
            (&mut self.groups, other.groups),
        ];
        for (ours, theirs) in identities {
            for (name, identity) in theirs.into_map() {
                add_identity(ours, name, identity);
            }
        }
        self.complete.extend(other.complete);
        self.instance_profiles
            .extend(other.instance_profiles.into_map());
        self.oidc_providers.extend(other.oidc_providers);
        self.keys.extend(other.keys);
        self.key_regions.extend(other.key_regions);
        self.buckets.extend(other.buckets);
        self.absent.extend(other.absent);
        self.blocks_public_access = other.blocks_public_access.or(self.blocks_public_access);
        self.organization = other.organization.or(self.organization.take());
        self.captured_at = other.captured_at.or(self.captured_at);
        self.origin = other.origin;
    }
}

/// A listing without policies never takes the place of an entry that has them.
pub(super) fn add_identity(identities: &mut ByName<Identity>, name: String, new: Identity) {
    let known = identities.entry(name).or_default();
    let max_session_seconds = new.max_session_seconds.or(known.max_session_seconds);
    if new.policies_known || !known.policies_known {
        *known = Identity {
            trust: new.trust.or(known.trust.take()),
            ..new
        };
    }
    known.max_session_seconds = max_session_seconds;
}
