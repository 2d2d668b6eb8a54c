//! Entities by name. IAM's names are unique whatever their letter case.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ByName<T> {
    entities: BTreeMap<String, T>,
    /// The names as written, by their lower case. Made on the first miss.
    #[serde(skip)]
    spellings: OnceLock<foldhash::HashMap<String, String>>,
}

impl<T> ByName<T> {
    pub fn named(&self, name: &str) -> Option<&T> {
        if let Some(entity) = self.entities.get(name) {
            return Some(entity);
        }
        let spellings = self.spellings.get_or_init(|| {
            let names = self.entities.keys().rev();
            names
                .map(|name| (name.to_ascii_lowercase(), name.clone()))
                .collect()
        });
        self.entities
            .get(spellings.get(&name.to_ascii_lowercase())?)
    }

    pub(super) fn into_map(self) -> BTreeMap<String, T> {
        self.entities
    }
}

impl<T> Deref for ByName<T> {
    type Target = BTreeMap<String, T>;

    fn deref(&self) -> &Self::Target {
        &self.entities
    }
}

impl<T> DerefMut for ByName<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.spellings.take();
        &mut self.entities
    }
}
