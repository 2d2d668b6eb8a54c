//! Turns a failure into the request that AWS judged, and gathers the policies that stood over it.

use std::sync::Arc;

use serde_json::Value;

use super::about::About;
use super::world::{IdentityState, World};
use crate::text::{member_items, member_text};
use crate::model::{Arn, Event, Layer, Symptom, Time};
use crate::policy::{Decision, Evaluation, LayerResult, Level, Policy, Request, Simulation, Stack, evaluate};
use crate::catalog;
use crate::trail::{Change, Entity, Kind};

/// Services whose resources can carry a policy of their own.
const WITH_RESOURCE_POLICIES: &str = "s3 kms sqs sns secretsmanager lambda ecr events dynamodb kinesis glue es logs elasticfilesystem \
    execute-api backup codeartifact codebuild glacier ses";

#[derive(Debug)]
pub(super) struct Authorization {
    pub request: Request,
    pub stack: Stack,
    pub evaluation: Evaluation,
    /// The logged changes that carried the trust, key or bucket policy.
    pub carried_by: Option<Change>,
    /// Whether the caller's policies come from the logs alone, which may lack some.
    pub identity_from_logs: bool,
}

impl Authorization {
    /// The result that most stands in the way, where a layer has several levels.
    pub fn layer(&self, layer: Layer) -> Option<&LayerResult> {
        self.evaluation
            .layers
            .iter()
            .filter(|result| result.layer == layer)
            .max_by_key(|result| (result.blocks(), result.deny))
    }

    pub fn is_denied(&self) -> bool {
        matches!(
            self.evaluation.decision,
            Decision::ExplicitDeny | Decision::ImplicitDeny
        )
    }
}

/// `None` when too little is known to form a request. Where the message hides a dependent action that is refused,
/// the request is for that action.
pub(super) fn refused_request(
    world: &World<'_>,
    symptom: &Symptom,
    event: Option<&Event>,
    about: &About,
    at: Time,
) -> Option<Authorization> {
    if world.snapshot.is_empty()
        && world
            .history
            .changes_between(Time::MIN, Time::MAX)
            .is_empty()
    {
        return None;
    }
    let facts = &symptom.facts;
    let web = event.and_then(|event| event.web_identity.as_deref());
    let principal = web
        .map(|web| web.provider.as_str())
        .or(facts.principal.as_deref())
        .filter(|_| symptom.denied)?;
    if web.is_none()
        && Arn::parse(principal).is_none()
        && !principal.ends_with(".amazonaws.com")
        && principal != "anonymous"
    {
        return None;
    }
    let parameters = event.map_or(&Value::Null, |event| &event.parameters);
    let ask = |action: &str, resource: Option<&str>| {
        let mut request = Request::new(principal, action, resource);
        for (key, value) in event.iter().flat_map(|event| &event.context) {
            request
                .context
                .set(*key, Some(value).filter(|value| !value.is_empty()));
        }
        let from_parameters = [
            ("sts:ExternalId", "externalId"),
            ("sts:RoleSessionName", "roleSessionName"),
            ("iam:PermissionsBoundary", "permissionsBoundary"),
        ];
        for (key, name) in from_parameters.into_iter().filter(|_| {
            parameters.is_object() && (about.assumes_a_role() || action.starts_with("iam:Create"))
        }) {
            request.context.set(key, member_text(parameters, name));
        }
        if let Some(service) = about
            .service_principal
            .as_ref()
            .filter(|_| action.eq_ignore_ascii_case("iam:PassRole"))
        {
            request.context.set("iam:PassedToService", [service]);
        }
        for (claim, value) in [("sub", &about.subject), ("aud", &about.audience)] {
            if let (Some(issuer), Some(value)) = (
                &about.oidc_url,
                value.as_ref().filter(|value| !value.is_empty()),
            ) {
                request.context.set(format!("{issuer}:{claim}"), [value]);
            }
        }
        symptom
            .context
            .iter()
            .for_each(|(key, values)| request.context.set(key.clone(), values));
        let without_endpoint = request.context.get("aws:SourceVpce") == Some(&[]);
        authorize(world, request, at, without_endpoint)
    };
    let main = about
        .action
        .as_deref()
        .map(|action| ask(action, about.resource.as_deref()));
    if facts.action.is_some() || main.as_ref().is_some_and(Authorization::is_denied) {
        return main;
    }
    let role = about
        .role
        .as_deref()
        .filter(|role| role.starts_with("arn:"));
    let dependent = if about.does("sts:AssumeRole") && !member_items(parameters, "tags").is_empty()
    {
        Some(ask("sts:TagSession", role))
    } else if about.profile.is_some()
        || role.is_some()
            && about.action.as_deref().is_none_or(catalog::passes_role)
            && !about.assumes_a_role()
            && about.service_principal.is_some()
    {
        // A task definition, for one, passes two roles.
        let mut others = about
            .other_roles
            .iter()
            .map(|other| ask("iam:PassRole", Some(other)));
        let first = ask("iam:PassRole", role);
        if first.is_denied() {
            Some(first)
        } else {
            others.find(Authorization::is_denied).or(Some(first))
        }
    } else {
        None
    };
    match dependent {
        Some(dependent) if dependent.is_denied() || main.is_none() => Some(dependent),
        _ => main,
    }
}

/// For `simulate`: the request against the present state.
pub(crate) fn simulation(world: &World<'_>, request: Request) -> Simulation {
    let Authorization { request, stack, .. } = authorize(world, request, Time::MAX, false);
    Simulation::new(request, stack)
}

pub(super) fn authorize(
    world: &World<'_>,
    mut request: Request,
    at: Time,
    without_endpoint: bool,
) -> Authorization {
    let mut stack = Stack::default();
    let mut identity_from_logs = false;
    let principal = request.principal.clone();
    if let Some(caller) = Arn::parse(&principal).filter(|_| request.identity().is_some()) {
        let organization = world
            .account(caller.account)
            .and_then(|account| account.organization.as_ref());
        add_levels(
            world,
            &mut stack,
            Layer::Scp,
            organization.and_then(|organization| organization.scps.as_ref()),
        );
        organization
            .and_then(|organization| organization.id.as_ref())
            .into_iter()
            .for_each(|id| request.context.set("aws:PrincipalOrgID", [id]));
        if caller.resource != "root" {
            let kind = if caller.is_role() {
                Kind::Role
            } else {
                Kind::User
            };
            let state = if caller.kind() == "federated-user" {
                IdentityState::default()
            } else {
                world.identity(kind, caller.account, caller.name(), at)
            };
            identity_from_logs = state.stored.is_none_or(|stored| !stored.policies_known);
            if let Some(stored) = state.stored {
                request.context.set("aws:PrincipalArn", [&stored.arn]);
                stored.tags.iter().for_each(|(key, value)| {
                    request
                        .context
                        .set(format!("aws:PrincipalTag/{key}"), [value])
                });
            }
            add_caller(world, &mut stack, &state, caller, at);
            stack
                .unseen
                .extend((caller.service == "sts").then_some(Layer::Session));
        }
    }
    let carried_by = add_resource(world, &mut stack, &mut request, at).cloned();
    let owner = request.resource_account.clone().or(request
        .resource_arn()
        .map(|arn| arn.account.to_owned())
        .filter(|account| !account.is_empty()));
    owner
        .iter()
        .for_each(|owner| request.context.set("aws:ResourceAccount", [owner]));
    if WITH_RESOURCE_POLICIES
        .split(' ')
        .chain(["sts"])
        .any(|service| request.action.split(':').next() == Some(service))
    {
        let organization = owner.and_then(|owner| world.account(&owner)?.organization.as_ref());
        add_levels(
            world,
            &mut stack,
            Layer::Rcp,
            organization.and_then(|organization| organization.rcps.as_ref()),
        );
    }
    stack
        .unseen
        .extend((!without_endpoint && request.identity().is_some()).then_some(Layer::Endpoint));
    stack.unseen.sort();
    let evaluation = evaluate(&request, &stack);
    Authorization {
        request,
        stack,
        evaluation,
        carried_by,
        identity_from_logs,
    }
}

fn level(layer: Layer, owner: &str, policies: Vec<Option<Arc<Policy>>>) -> Level {
    Level {
        complete: policies.iter().all(Option::is_some),
        ..Level::new(layer, owner, policies.into_iter().flatten().collect())
    }
}

fn add_levels<'w>(
    world: &World<'w>,
    stack: &mut Stack,
    layer: Layer,
    levels: Option<&'w Vec<crate::snapshot::OrgLevel>>,
) {
    let Some(levels) = levels else {
        return stack.unseen.push(layer);
    };
    let policies = |own: &'w crate::snapshot::OrgLevel| {
        own.policies
            .iter()
            .map(|(name, document)| world.policy(name, document))
            .collect()
    };
    stack.levels.extend(
        levels
            .iter()
            .map(|own| level(layer, &own.target, policies(own))),
    );
}

fn add_caller<'w>(
    world: &World<'w>,
    stack: &mut Stack,
    state: &IdentityState<'w>,
    caller: Arn<'_>,
    at: Time,
) {
    let groups: Vec<_> = state
        .groups
        .iter()
        .map(|group| world.identity(Kind::Group, caller.account, group, at))
        .collect();
    let mut policies = Vec::new();
    for holder in std::iter::once(state).chain(&groups) {
        policies.extend(
            holder
                .inline
                .iter()
                .map(|(name, document)| world.policy(name, (*document)?)),
        );
        policies.extend(
            holder
                .attached
                .iter()
                .map(|arn| world.managed_policy(arn, at)),
        );
        policies.extend((!holder.complete).then_some(None));
    }
    if policies.iter().all(Option::is_none) && !policies.is_empty() {
        stack.unseen.push(Layer::Identity);
    } else {
        stack
            .levels
            .push(level(Layer::Identity, caller.name(), policies));
    }
    match state
        .boundary
        .map(|boundary| boundary.map(|arn| (arn, world.managed_policy(arn, at))))
    {
        Some(None) => {}
        Some(Some((arn, Some(policy)))) => {
            stack
                .levels
                .push(Level::new(Layer::Boundary, arn, vec![policy]))
        }
        _ => stack.unseen.push(Layer::Boundary),
    }
}

/// Adds the trust, key or bucket policy, and gives the change that carried it.
fn add_resource<'w>(
    world: &World<'w>,
    stack: &mut Stack,
    request: &mut Request,
    at: Time,
) -> Option<&'w Change> {
    let resource = request.resource.clone().unwrap_or_default();
    let service = request
        .action
        .split(':')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let (layer, name, known) = match Arn::parse(&resource) {
        Some(role) if request.assumes_role() => (
            Layer::Trust,
            format!("the trust policy of {}", role.name()),
            world.role(&resource, at).trust,
        ),
        Some(key) if key.service == "kms" => {
            let stored = world
                .stored_key(&resource)
                .and_then(|key| key.policy.as_ref());
            (
                Layer::Resource,
                format!("the policy of key {}", key.name()),
                world.document(
                    &Entity::new(Kind::Key, "", &resource),
                    key.account,
                    stored,
                    at,
                ),
            )
        }
        Some(object) if object.service == "s3" => {
            let (bucket, stored) = (object.kind(), world.stored_bucket(object.kind()));
            let known = world.document(
                &Entity::new(Kind::Bucket, "", bucket),
                stored.map_or("", |stored| stored.0),
                stored.and_then(|stored| stored.1.policy.as_ref()),
                at,
            );
            request.resource_account = stored
                .map(|stored| stored.0.to_owned())
                .or(known.change.map(|change| change.account.clone()));
            (
                Layer::Resource,
                format!("the policy of bucket {bucket}"),
                known,
            )
        }
        _ if service == "sts" && request.action.contains("AssumeRole") => {
            (Layer::Trust, String::new(), Default::default())
        }
        _ if resource != "*"
            && WITH_RESOURCE_POLICIES
                .split(' ')
                .any(|known| known == service) =>
        {
            (Layer::Resource, String::new(), Default::default())
        }
        // Whether the other services can admit a stranger is not known here.
        _ if request.is_cross_account() || request.identity().is_none() => {
            (Layer::Resource, String::new(), Default::default())
        }
        _ => return None,
    };
    match known
        .value
        .and_then(|document| world.policy(&name, document))
    {
        Some(policy) => stack.levels.push(Level::new(layer, &name, vec![policy])),
        None => stack.unseen.push(layer),
    }
    known.change
}
