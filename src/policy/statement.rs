//! Whether one statement applies to a request.

use serde_json::Value;

use super::Truth;
use super::condition::Condition;
use super::glob::{self, Template};
use super::principal::{Naming, Principal};
use super::request::Request;

#[derive(Clone, Debug)]
pub(super) struct Listed<T> {
    pub items: Vec<T>,
    /// The `Not…` form of the element.
    pub negated: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub allows: bool,
    pub(super) actions: Listed<Vec<u8>>,
    pub(super) resources: Option<Listed<Template>>,
    pub(super) principals: Option<Listed<Principal>>,
    pub conditions: Vec<Condition>,
    pub source: Value,
}

/// The first part of a statement that does not surely match, the furthest miss first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Miss {
    Action,
    Principal,
    Resource,
    Condition(usize),
}

/// A request, with what every statement needs of it worked out once.
pub(super) struct Asked<'a> {
    pub request: &'a Request,
    pub lower_action: String,
    pub resource: Option<&'a str>,
    pub has_boundary: bool,
}

pub(super) struct Applies {
    pub truth: Truth,
    pub naming: Naming,
    pub miss: Option<Miss>,
}

impl Statement {
    pub fn sid(&self) -> Option<&str> {
        crate::text::member_text(&self.source, "Sid").filter(|sid| !sid.is_empty())
    }

    /// Takes the action in lower case.
    pub fn covers_action(&self, lower_action: &str) -> bool {
        self.actions
            .items
            .iter()
            .any(|pattern| glob::matches(pattern, lower_action.as_bytes()))
            != self.actions.negated
    }

    pub fn principal_names(&self) -> impl Iterator<Item = &str> {
        self.principals
            .iter()
            .flat_map(|listed| &listed.items)
            .map(Principal::text)
    }

    pub(super) fn applies(&self, asked: &Asked<'_>) -> Applies {
        let missed = |miss| Applies {
            truth: Truth::No,
            naming: Naming::Direct,
            miss: Some(miss),
        };
        if !self.covers_action(&asked.lower_action) {
            return missed(Miss::Action);
        }
        let Some(naming) = self.naming(asked) else {
            return missed(Miss::Principal);
        };
        let conditions = self
            .conditions
            .iter()
            .enumerate()
            .map(|(index, test)| (test.holds(&asked.request.context), Miss::Condition(index)));
        let mut result = Applies {
            truth: Truth::Yes,
            naming,
            miss: None,
        };
        for (truth, part) in
            std::iter::once((self.covers_resource(asked), Miss::Resource)).chain(conditions)
        {
            match truth {
                Truth::No => return missed(part),
                Truth::Maybe if result.miss.is_none() => {
                    (result.truth, result.miss) = (truth, Some(part))
                }
                _ => {}
            }
        }
        result
    }

    fn naming(&self, asked: &Asked<'_>) -> Option<Naming> {
        let Some(listed) = &self.principals else {
            return Some(Naming::Direct);
        };
        let closest = listed
            .items
            .iter()
            .filter_map(|principal| principal.names(asked.request))
            .max();
        if !listed.negated {
            return closest;
        }
        // Naming only the account spares nobody in it from a Deny, and nothing spares a caller with a boundary.
        let spared = if self.allows {
            closest.is_some()
        } else {
            closest > Some(Naming::Account) && !asked.has_boundary
        };
        (!spared).then_some(Naming::Direct)
    }

    fn covers_resource(&self, asked: &Asked<'_>) -> Truth {
        let Some(listed) = &self.resources else {
            return Truth::Yes;
        };
        let one = |pattern: &Template| match asked.resource {
            Some(resource) => pattern.test(&asked.request.context, |pattern| {
                glob::matches(pattern, resource.as_bytes())
            }),
            None if pattern.source == "*" => Truth::Yes,
            None => Truth::Maybe,
        };
        Truth::any(listed.items.iter().map(one)).negated_if(listed.negated)
    }

    /// What would have to be known to decide this statement.
    pub(super) fn unknowns<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = &'a str> {
        let patterns = || self.resources.iter().flat_map(|listed| &listed.items);
        let keys = self
            .conditions
            .iter()
            .flat_map(Condition::keys)
            .chain(patterns().flat_map(Template::keys));
        let resource =
            request.resource.is_none() && patterns().any(|pattern| pattern.source != "*");
        keys.filter(|key| request.context.get(key).is_none())
            .chain(resource.then_some("the resource"))
    }
}
