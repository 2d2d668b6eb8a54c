//! Questions that would otherwise go through a whole account once for every failure.

use super::format::{Account, Listing, Lookup};
use crate::model::Arn;

impl Lookup {
    fn of(account: &Account) -> Self {
        let mut lookup = Self {
            has_details: account.complete.contains(&Listing::Roles)
                && account.roles.values().all(|role| role.policies_known),
            ..Self::default()
        };
        for (name, profile) in account.instance_profiles.iter() {
            if let Some(role) = &profile.role {
                lookup
                    .profile_of_role
                    .entry(Arn::name_of(role).into())
                    .or_insert_with(|| name.clone());
            }
        }
        for (arn, key) in &account.keys {
            let id = Arn::parse(arn).map(|arn| arn.resource.to_owned());
            for name in id.into_iter().chain(key.aliases.iter().cloned()) {
                lookup
                    .keys_by_name
                    .entry(name)
                    .or_default()
                    .push(arn.clone());
            }
        }
        lookup
    }
}

impl Account {
    fn lookup(&self) -> &Lookup {
        self.lookup.get_or_init(|| Lookup::of(self))
    }

    /// Whether every role is known with its policies, as from authorization details.
    pub fn has_details(&self) -> bool {
        self.lookup().has_details
    }

    pub fn profile_holding(&self, role_name: &str) -> Option<&str> {
        Some(self.lookup().profile_of_role.get(role_name)?)
    }

    /// The ARNs of the keys that `key/ID` or `alias/NAME` stands for, in any region.
    pub fn keys_named(&self, resource: &str) -> &[String] {
        self.lookup()
            .keys_by_name
            .get(resource)
            .map_or(&[], Vec::as_slice)
    }
}
