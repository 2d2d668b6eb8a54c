//! Gathers the policies that stood over a request at one moment, and has `policy` evaluate them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::iam_state::IamState;
use super::identity::{Boundary, IdentityState, trust_policy_name};
use super::known::Known;
use crate::catalog;
use crate::edit::{Change, EditKind, Entity, EntityKind};
use crate::history::SessionGrant;
use crate::model::{Arn, Layer, Time};
use crate::policy::{
    Decision, Document, Evaluation, LayerResult, Level, Policy, Request, Stack, evaluate,
};
use crate::snapshot::OrgLevel;

const SESSION_POLICY: &str = "the session policy";

/// How a request reached its service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Through no VPC endpoint, so no endpoint policy applies.
    Direct,
    Unknown,
}

/// A request, the policies over it, and their decision.
#[derive(Debug)]
pub(crate) struct Authorization {
    pub request: Request,
    pub at: Time,
    pub route: Route,
    /// What the caller's session was made with, where the logs show it.
    pub grant: Option<Arc<SessionGrant>>,
    pub stack: Stack,
    pub evaluation: Evaluation,
    /// The logged change that carried the trust, key or bucket policy.
    pub carried_by: Option<Change>,
    /// Whether the caller's policies come from the logs alone, which may lack some.
    pub identity_from_logs: bool,
}

impl Authorization {
    /// The result that most stands in the way, where a layer has several levels.
    pub fn layer(&self, layer: Layer) -> Option<&LayerResult> {
        let results = self
            .evaluation
            .layers
            .iter()
            .filter(|result| result.layer == layer);
        results.max_by_key(|result| (result.blocks(), result.deny))
    }

    pub fn is_denied(&self) -> bool {
        matches!(
            self.evaluation.decision,
            Decision::ExplicitDeny | Decision::ImplicitDeny
        )
    }

    pub fn is_unseen(&self, layer: Layer) -> bool {
        self.stack.unseen.contains(&layer)
    }
}

/// The trust, key, bucket or other policy of a request's resource.
#[derive(Default)]
struct OwnPolicy<'a> {
    name: String,
    document: Known<'a, &'a Document>,
}

/// A stack in the making. What the state knows of the caller and the resource also goes into the
/// request's context.
struct Gathering<'a> {
    state: IamState<'a>,
    at: Time,
    request: Request,
    stack: Stack,
    carried_by: Option<&'a Change>,
    identity_from_logs: bool,
}

impl IamState<'_> {
    pub fn authorize(&self, request: Request, at: Time, route: Route) -> Authorization {
        self.authorize_session(request, at, route, None)
    }

    pub fn authorize_session(
        &self,
        request: Request,
        at: Time,
        route: Route,
        grant: Option<Arc<SessionGrant>>,
    ) -> Authorization {
        let mut gathering = Gathering {
            state: *self,
            at,
            request,
            stack: Stack::default(),
            carried_by: None,
            identity_from_logs: false,
        };
        gathering.add_caller(grant.as_deref());
        gathering.add_resource();
        gathering.add_resource_owner();
        let Gathering {
            request,
            mut stack,
            carried_by,
            identity_from_logs,
            ..
        } = gathering;
        if route == Route::Unknown && request.identity().is_some() {
            stack.unseen.push(Layer::Endpoint);
        }
        stack.unseen.sort();
        Authorization {
            evaluation: evaluate(&request, &stack),
            request,
            at,
            route,
            grant,
            stack,
            carried_by: carried_by.cloned(),
            identity_from_logs,
        }
    }
}

impl<'a> Gathering<'a> {
    fn add_caller(&mut self, grant: Option<&SessionGrant>) {
        if self.request.identity().is_none() {
            return;
        }
        let principal = self.request.principal.clone();
        let Some(caller) = Arn::parse(&principal) else {
            return;
        };
        let organization = self
            .state
            .account(caller.account)
            .and_then(|account| account.organization.as_ref());
        self.add_levels(Layer::Scp, organization.and_then(|own| own.scps.as_deref()));
        if let Some(id) = organization.and_then(|own| own.id.as_ref()) {
            self.request.context.set("aws:PrincipalOrgID", [id]);
        }
        if caller.resource == "root" {
            return;
        }

        let identity = match caller.kind() {
            "federated-user" => IdentityState::default(),
            _ => self.state.principal(caller, self.at),
        };
        self.identity_from_logs = identity.stored.is_none_or(|stored| !stored.policies_known);
        if let Some(stored) = identity.stored {
            self.request.context.set("aws:PrincipalArn", [&stored.arn]);
            for (key, value) in &stored.tags {
                self.request
                    .context
                    .set(format!("aws:PrincipalTag/{key}"), [value]);
            }
        }
        self.add_identity_policies(&identity, caller);
        self.add_boundary(identity.boundary);
        match grant {
            Some(grant) => self.add_session(grant),
            None if caller.service == "sts" => self.stack.unseen.push(Layer::Session),
            None => {}
        }
    }

    /// A session's tags override its role's.
    fn add_session(&mut self, grant: &SessionGrant) {
        for (key, value) in &grant.tags {
            self.request
                .context
                .set(format!("aws:PrincipalTag/{key}"), [value]);
        }
        if grant.has_policy() {
            let inline = grant
                .inline_policy
                .iter()
                .map(|document| document.policy(SESSION_POLICY));
            let managed = grant
                .policy_arns
                .iter()
                .map(|arn| self.state.managed_policy(arn, self.at));
            let policies = inline.chain(managed).collect();
            self.add_level(Layer::Session, SESSION_POLICY, policies);
        }
    }

    fn add_identity_policies(&mut self, identity: &IdentityState<'a>, caller: Arn<'_>) {
        let mut policies = self.policies_of(identity);
        for group in &identity.groups {
            let group = self
                .state
                .identity(EntityKind::Group, caller.account, group, self.at);
            policies.extend(self.policies_of(&group));
        }
        if !policies.is_empty() && policies.iter().all(Option::is_none) {
            self.stack.unseen.push(Layer::Identity);
        } else {
            self.add_level(Layer::Identity, caller.name(), policies);
        }
    }

    /// With a `None` for each policy whose text is not known, and one for a list that is not whole.
    fn policies_of(&self, holder: &IdentityState<'a>) -> Vec<Option<Arc<Policy>>> {
        let inline = holder.inline.keys().map(|name| holder.inline_policy(name));
        let attached = holder
            .attached
            .iter()
            .map(|arn| self.state.managed_policy(arn, self.at));
        let mut policies: Vec<_> = inline.chain(attached).collect();
        if !holder.complete {
            policies.push(None);
        }
        policies
    }

    fn add_boundary(&mut self, boundary: Boundary<'_>) {
        match boundary {
            Boundary::Absent => {}
            Boundary::Unknown => self.stack.unseen.push(Layer::Boundary),
            Boundary::Policy(arn) => {
                let policy = self.state.managed_policy(arn, self.at);
                self.add_level(Layer::Boundary, arn, vec![policy]);
            }
        }
    }

    fn add_resource(&mut self) {
        let resource = self.request.resource.clone().unwrap_or_default();
        let (layer, own) = match Arn::parse(&resource) {
            Some(role) if self.request.assumes_role() => {
                let document = self.state.role(&resource, self.at).trust;
                (
                    Layer::Trust,
                    OwnPolicy {
                        name: trust_policy_name(role.name()),
                        document,
                    },
                )
            }
            Some(key) if key.service == "kms" => (Layer::Resource, self.key_policy(&resource, key)),
            Some(object) if object.service == "s3" => {
                (Layer::Resource, self.bucket_policy(object.kind()))
            }
            _ => match self.layer_of_other_resource(&resource) {
                Some(layer) => (layer, OwnPolicy::default()),
                None => return,
            },
        };
        let policy = own
            .document
            .value
            .and_then(|document| document.policy(&own.name));
        match policy {
            Some(_) => self.add_level(layer, &own.name, vec![policy]),
            None => self.stack.unseen.push(layer),
        }
        self.carried_by = own.document.change;
    }

    /// The layer that a resource may have although no input can show it.
    fn layer_of_other_resource(&self, resource: &str) -> Option<Layer> {
        let request = &self.request;
        let service = service_of(request).to_ascii_lowercase();
        if service == "sts" && request.action.contains("AssumeRole") {
            return Some(Layer::Trust);
        }
        let may_have_one = resource != "*" && catalog::has_resource_policies(&service);
        // Whether the other services can admit a stranger is not known here.
        let is_stranger = request.is_cross_account() || request.identity().is_none();
        (may_have_one || is_stranger).then_some(Layer::Resource)
    }

    fn key_policy(&self, arn: &str, key: Arn<'_>) -> OwnPolicy<'a> {
        let stored = self
            .state
            .stored_key(arn)
            .and_then(|key| key.policy.as_ref());
        let entity = Entity::new(EntityKind::Key, key.account, arn);
        OwnPolicy {
            name: format!("the policy of key {}", key.name()),
            document: self.state.document(&entity, key.account, stored, self.at),
        }
    }

    /// A bucket's ARN has no account, so this also tells the request whose it is.
    fn bucket_policy(&mut self, name: &str) -> OwnPolicy<'a> {
        let stored = self.state.stored_bucket(name);
        let owner = stored.as_ref().map(|stored| stored.owner);
        let document = self.state.document(
            &Entity::new(EntityKind::Bucket, "", name),
            owner.unwrap_or_default(),
            stored.and_then(|stored| stored.bucket.policy.as_ref()),
            self.at,
        );
        let logged_owner = document.change.map(|change| change.account.as_str());
        self.request.resource_account = owner.or(logged_owner).map(str::to_owned);
        OwnPolicy {
            name: format!("the policy of bucket {name}"),
            document,
        }
    }

    fn add_resource_owner(&mut self) {
        let in_arn = self
            .request
            .resource_arn()
            .map(|arn| arn.account)
            .filter(|id| !id.is_empty());
        let owner = self
            .request
            .resource_account
            .as_deref()
            .or(in_arn)
            .map(str::to_owned);
        if let Some(owner) = &owner {
            self.request.context.set("aws:ResourceAccount", [owner]);
        }
        let service = service_of(&self.request);
        if service == "sts" || catalog::has_resource_policies(service) {
            let organization =
                owner.and_then(|owner| self.state.account(&owner)?.organization.as_ref());
            self.add_levels(Layer::Rcp, organization.and_then(|own| own.rcps.as_deref()));
        }
    }

    /// Adds the organization's SCPs or RCPs, from the root down.
    fn add_levels(&mut self, layer: Layer, levels: Option<&'a [OrgLevel]>) {
        let Some(levels) = levels else {
            self.stack.unseen.push(layer);
            return;
        };
        for level in levels {
            let mut documents: BTreeMap<_, _> = level
                .policies
                .iter()
                .map(|(name, text)| (name, Some(text)))
                .collect();
            for edit in self.state.edits_to(&level_entity(layer, &level.target)) {
                if let EditKind::PutInline { name, document } = &edit.kind {
                    documents.insert(name, document.as_ref());
                }
            }
            let policies = documents
                .into_iter()
                .map(|(name, document)| document?.policy(name));
            self.add_level(layer, &level.target, policies.collect());
        }
    }

    fn add_level(&mut self, layer: Layer, owner: &str, policies: Vec<Option<Arc<Policy>>>) {
        let complete = policies.iter().all(Option::is_some);
        let level = Level::new(layer, owner, policies.into_iter().flatten().collect());
        self.stack.levels.push(Level { complete, ..level });
    }
}

fn service_of(request: &Request) -> &str {
    request.action.split(':').next().unwrap_or_default()
}

pub(super) fn level_entity(layer: Layer, target: &str) -> Entity {
    let kind = if layer == Layer::Scp {
        EntityKind::ScpLevel
    } else {
        EntityKind::RcpLevel
    };
    Entity::new(kind, "", target)
}
