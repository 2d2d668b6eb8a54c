//! Which layers must allow a request, and whether they do. Denies are left to `evaluate`.

use super::outcome::{Grants, LayerResult};
use super::request::Request;
use super::stack::Stack;
use super::truth::Truth;
use crate::model::Layer;

/// Whether the Allows suffice. Marks the layers whose Allow the request needs, and adds an empty
/// result for each that must allow but does not exist.
pub(super) fn combine(layers: &mut Vec<LayerResult>, request: &Request, stack: &Stack) -> Truth {
    let needs = Needs::of(request);
    if needs.resource_policy {
        add_if_absent(layers, needs.resource_layer, stack);
    }
    if request.is_bound_by(Layer::Identity) {
        add_if_absent(layers, Layer::Identity, stack);
    }
    if needs.session_policy {
        add_if_absent(layers, Layer::Session, stack);
    }

    let grants = needs.resource_grants(layers);
    for result in layers.iter_mut() {
        result.required = needs.requires(result.layer, grants);
    }
    needs
        .granted(layers, grants)
        .min(allows(layers, Layer::Scp))
        .min(allows(layers, Layer::Endpoint))
}

/// The layers that must allow the request, and were not seen.
pub(super) fn needed_but_unseen(
    layers: &[LayerResult],
    request: &Request,
    stack: &Stack,
) -> Vec<Layer> {
    let needs = Needs::of(request);
    let grants = needs.resource_grants(layers);
    let names_the_caller = grants.direct.max(grants.role) == Truth::Yes;
    let mut needed = Vec::new();
    if needs.cross_account || !names_the_caller {
        needed.push(Layer::Identity);
    }
    if needs.resource_policy {
        needed.push(needs.resource_layer);
    }
    needed.retain(|layer| stack.unseen.contains(layer));
    needed
}

/// What follows from the request alone, before any policy is read.
struct Needs {
    /// False for a service, an identity provider and an anonymous caller.
    has_identity: bool,
    cross_account: bool,
    /// The layer of the resource's own policy.
    resource_layer: Layer,
    /// Whether the resource's own policy must allow.
    resource_policy: bool,
    /// A federated user may do nothing without a session policy.
    session_policy: bool,
}

impl Needs {
    fn of(request: &Request) -> Self {
        let caller = request.identity();
        let cross_account = request.is_cross_account();
        Self {
            has_identity: caller.is_some(),
            cross_account,
            resource_layer: request.resource_layer(),
            resource_policy: caller.is_none() || cross_account || request.needs_resource_policy(),
            session_policy: caller.is_some_and(|caller| caller.kind() == "federated-user"),
        }
    }

    /// What the resource's own policy grants. One that must allow but was not seen is taken to
    /// leave the matter to the caller's account.
    fn resource_grants(&self, layers: &[LayerResult]) -> Grants {
        match layers
            .iter()
            .find(|result| result.layer == self.resource_layer)
        {
            Some(result) => result.grants,
            None => Grants {
                account: Truth::from(self.resource_policy),
                ..Grants::NONE
            },
        }
    }

    /// Whether the caller's policies and the resource's together grant the request.
    fn granted(&self, layers: &[LayerResult], grants: Grants) -> Truth {
        if !self.has_identity {
            return grants.any();
        }
        let identity = allows(layers, Layer::Identity);
        let limits = allows(layers, Layer::Boundary).min(allows(layers, Layer::Session));
        if self.cross_account {
            return grants.any().min(identity).min(limits);
        }
        let delegated = if self.resource_policy {
            grants.account.min(identity)
        } else {
            identity
        };
        // Only a grant that names the caller directly escapes the boundary and the session policy.
        let within_limits = grants.role.max(delegated).min(limits);
        grants.direct.max(within_limits)
    }

    fn requires(&self, layer: Layer, grants: Grants) -> bool {
        match layer {
            Layer::Scp | Layer::Endpoint => true,
            Layer::Rcp => false,
            Layer::Trust | Layer::Resource => self.resource_policy,
            Layer::Boundary | Layer::Session => self.cross_account || grants.direct == Truth::No,
            Layer::Identity => {
                // Within one account, a policy that must allow can name the caller and leave
                // nothing to the identity.
                let may_name_caller = grants.direct.max(grants.role) > Truth::No;
                let may_delegate = !self.resource_policy || grants.account > Truth::No;
                self.cross_account || (may_delegate && !may_name_caller)
            }
        }
    }
}

fn add_if_absent(layers: &mut Vec<LayerResult>, layer: Layer, stack: &Stack) {
    let exists = stack.unseen.contains(&layer) || layers.iter().any(|result| result.layer == layer);
    if !exists {
        layers.push(LayerResult::empty(layer, None));
    }
}

/// Whether every level of a layer allows. A layer without levels does.
fn allows(layers: &[LayerResult], layer: Layer) -> Truth {
    let levels = layers.iter().filter(|result| result.layer == layer);
    Truth::all(levels.map(|result| result.allow))
}
