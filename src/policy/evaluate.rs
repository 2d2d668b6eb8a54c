//! Combines the policy layers into a decision.

use std::sync::Arc;

use serde::Serialize;

use super::document::Policy;
use super::request::Request;
use super::statement::{Asked, Miss, Statement};
use super::{Truth};
use crate::catalog;
use crate::model::Layer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Allow,
    ExplicitDeny,
    ImplicitDeny,
    Unknown,
}

/// The policies of one layer; for SCPs and RCPs, of one level of the organization.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub layer: Layer,
    /// What the policies are attached to.
    pub owner: String,
    pub policies: Vec<Arc<Policy>>,
    /// False when more policies are attached than are known.
    pub complete: bool,
}

impl Level {
    pub fn new(layer: Layer, owner: &str, policies: Vec<Arc<Policy>>) -> Self {
        Self {
            layer,
            owner: owner.to_owned(),
            policies,
            complete: true,
        }
    }
}

/// Every policy over a request. A layer in neither list does not exist.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stack {
    pub levels: Vec<Level>,
    /// Layers that were not collected. They are taken to let the request pass, and never to grant it.
    pub unseen: Vec<Layer>,
}

#[derive(Clone, Debug)]
pub(crate) struct Cited {
    pub policy: Arc<Policy>,
    pub index: usize,
    pub miss: Option<Miss>,
}

impl Cited {
    pub fn statement(&self) -> &Statement {
        &self.policy.statements[self.index]
    }

    /// The condition that failed, or could not be decided.
    pub fn condition(&self) -> Option<&super::condition::Condition> {
        let Some(Miss::Condition(index)) = self.miss else {
            return None;
        };
        self.statement().conditions.get(index)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct LayerResult {
    pub layer: Layer,
    /// Index into the stack's levels; `None` for a layer that must allow but does not exist.
    pub level: Option<usize>,
    pub allow: Truth,
    pub deny: Truth,
    /// Whether the request needs this layer's Allow.
    pub required: bool,
    /// The statement that allows, else the nearest miss.
    pub nearest: Option<Cited>,
    /// The statement that denies, or may.
    pub denial: Option<Cited>,
    /// `allow`, by how the statement names the caller.
    by_naming: [Truth; 3],
}

impl LayerResult {
    fn empty(layer: Layer, level: Option<usize>) -> Self {
        Self {
            layer,
            level,
            allow: Truth::No,
            deny: Truth::No,
            required: false,
            nearest: None,
            denial: None,
            by_naming: [Truth::No; 3],
        }
    }

    /// Whether this layer stands in the request's way.
    pub fn blocks(&self) -> Truth {
        self.deny
            .max(self.allow.negated_if(true).min(self.required.into()))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Evaluation {
    pub decision: Decision,
    pub layers: Vec<LayerResult>,
    /// A rule of AWS's own that decided, whatever the policies say.
    pub overriding_rule: Option<&'static str>,
}

pub(crate) fn evaluate(request: &Request, stack: &Stack) -> Evaluation {
    let asked = Asked {
        request,
        lower_action: request.action.to_ascii_lowercase(),
        resource: if catalog::takes_no_resource(&request.action) {
            Some("*")
        } else {
            request.resource.as_deref()
        },
        has_boundary: stack
            .levels
            .iter()
            .any(|level| level.layer == Layer::Boundary),
    };
    if asked.lower_action == "sts:getcalleridentity" {
        let rule = "sts:GetCallerIdentity needs no permission and survives any Deny";
        return Evaluation {
            decision: Decision::Allow,
            layers: Vec::new(),
            overriding_rule: Some(rule),
        };
    }
    let binding = stack
        .levels
        .iter()
        .enumerate()
        .filter(|(_, level)| binds(level.layer, request));
    let mut layers: Vec<_> = binding
        .map(|(index, level)| evaluate_level(index, level, &asked))
        .collect();
    let allowed = combine(&mut layers, request, stack);
    layers.sort_by_key(|result| result.layer);
    let overriding_rule = is_immutable(&asked)
        .then_some("AWS manages this resource, and no policy can let anyone change it");
    let decision = match (Truth::any(layers.iter().map(|result| result.deny)), allowed) {
        (Truth::Yes, _) => Decision::ExplicitDeny,
        (_, Truth::No) => Decision::ImplicitDeny,
        _ if overriding_rule.is_some() => Decision::ImplicitDeny,
        (Truth::No, Truth::Yes) => Decision::Allow,
        _ => Decision::Unknown,
    };
    Evaluation {
        decision,
        layers,
        overriding_rule,
    }
}

fn binds(layer: Layer, request: &Request) -> bool {
    let caller = request.identity();
    match layer {
        Layer::Scp => caller.is_some_and(|caller| !caller.is_service_linked()),
        Layer::Rcp => !caller.is_some_and(|caller| caller.is_service_linked()),
        Layer::Identity | Layer::Boundary | Layer::Session => {
            caller.is_some_and(|caller| caller.resource != "root")
        }
        Layer::Endpoint | Layer::Trust | Layer::Resource => true,
    }
}

fn evaluate_level(index: usize, level: &Level, asked: &Asked<'_>) -> LayerResult {
    let mut result = LayerResult::empty(level.layer, Some(index));
    let mut nearest = (Truth::No, Some(Miss::Action));
    for policy in &level.policies {
        for (index, statement) in policy.statements.iter().enumerate() {
            let applies = statement.applies(asked);
            let cited = || {
                Some(Cited {
                    policy: Arc::clone(policy),
                    index,
                    miss: applies.miss,
                })
            };
            if !statement.allows {
                if applies.truth > result.deny {
                    (result.deny, result.denial) = (applies.truth, cited());
                }
                continue;
            }
            let best = &mut result.by_naming[applies.naming as usize];
            *best = applies.truth.max(*best);
            if (applies.truth, applies.miss) > nearest {
                (nearest, result.nearest) = ((applies.truth, applies.miss), cited());
            }
        }
    }
    if !level.complete {
        result.by_naming = result.by_naming.map(|truth| truth.max(Truth::Maybe));
    }
    result.allow = Truth::any(result.by_naming.into_iter());
    result
}

/// Whether the Allows suffice. Marks the layers whose Allow the request needs.
fn combine(layers: &mut Vec<LayerResult>, request: &Request, stack: &Stack) -> Truth {
    let caller = request.identity();
    let own_policy = if request.assumes_role() {
        Layer::Trust
    } else {
        Layer::Resource
    };
    let cross_account = request.is_cross_account();
    let policy_needed = caller.is_none() || cross_account || request.needs_resource_policy();
    let is_federated = caller.is_some_and(|caller| caller.kind() == "federated-user");
    for (layer, needed) in [
        (own_policy, policy_needed),
        (Layer::Identity, binds(Layer::Identity, request)),
        (Layer::Session, is_federated),
    ] {
        if needed
            && !stack.unseen.contains(&layer)
            && !layers.iter().any(|result| result.layer == layer)
        {
            layers.push(LayerResult::empty(layer, None));
        }
    }

    let granted = layers
        .iter()
        .find(|result| result.layer == own_policy)
        .map(|result| result.by_naming);
    let [by_account, by_role, direct] =
        granted.unwrap_or([policy_needed.into(), Truth::No, Truth::No]);
    let allows = |layer| {
        layers
            .iter()
            .filter(|result| result.layer == layer)
            .map(|result| result.allow)
            .min()
            .unwrap_or(Truth::Yes)
    };
    let (identity, limits) = (
        allows(Layer::Identity),
        allows(Layer::Boundary).min(allows(Layer::Session)),
    );
    let any_grant = by_account.max(by_role).max(direct);
    let core = if caller.is_none() {
        any_grant
    } else if cross_account {
        any_grant.min(identity).min(limits)
    } else {
        let delegated = if policy_needed {
            by_account.min(identity)
        } else {
            identity
        };
        direct.max(by_role.max(delegated).min(limits))
    };
    let allowed = core.min(allows(Layer::Scp)).min(allows(Layer::Endpoint));

    for result in layers {
        result.required = match result.layer {
            Layer::Scp | Layer::Endpoint => true,
            Layer::Rcp => false,
            Layer::Trust | Layer::Resource => policy_needed,
            Layer::Boundary | Layer::Session => cross_account || direct == Truth::No,
            // Within one account, a policy that must allow can name the caller and leave nothing to the identity.
            Layer::Identity => {
                cross_account
                    || direct.max(by_role) == Truth::No
                        && (!policy_needed || by_account > Truth::No)
            }
        };
    }
    allowed
}

fn is_immutable(asked: &Asked<'_>) -> bool {
    let (Some(resource), Some((_, verb))) = (
        asked.request.resource_arn(),
        asked.lower_action.split_once(':'),
    ) else {
        return false;
    };
    let managed = match resource.service {
        "iam" if asked.lower_action.starts_with("iam:") => {
            resource.account == "aws" || resource.resource.starts_with("role/aws-reserved/")
        }
        "kms" => resource.resource.starts_with("alias/aws/") && verb.ends_with("alias"),
        _ => false,
    };
    managed
        && [
            "create", "delete", "update", "put", "attach", "detach", "set", "tag", "untag",
        ]
        .iter()
        .any(|start| verb.starts_with(start))
}
