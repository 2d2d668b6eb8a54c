//! The policies over a request, by layer: what callers collect and hand to `evaluate`.

use std::sync::Arc;

use super::document::Policy;
use crate::model::Layer;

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
    /// Layers that were not collected. One that must grant the request leaves the decision
    /// unknown. One that could only limit it is named in the trace.
    pub unseen: Vec<Layer>,
}
