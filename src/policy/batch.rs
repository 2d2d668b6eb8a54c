//! One line of `simulate --batch`, read into the request and the policies of a `Simulation`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::Policy;
use super::error::RequestError;
use super::request::Request;
use super::scalars::strings;
use super::stack::{Level, Stack};
use crate::model::Layer;

/// Unknown keys are refused: a misspelt layer would silently not exist.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    #[serde(alias = "name")]
    pub id: Option<Value>,
    principal: String,
    action: String,
    resource: Option<String>,
    resource_account: Option<String>,
    context: Option<Map<String, Value>>,
    identity_policies: Option<Vec<Value>>,
    resource_policy: Option<Value>,
    boundary: Option<Value>,
    session_policies: Option<Vec<Value>>,
    scps: Option<Vec<Vec<Value>>>,
    rcps: Option<Vec<Vec<Value>>>,
    endpoint_policies: Option<Vec<Value>>,
}

impl Line {
    pub fn request(&self) -> Result<Request, RequestError> {
        let resource = self.resource.as_deref().unwrap_or("*");
        let mut request = Request::new(&self.principal, &self.action, Some(resource));
        request.resource_account = self.resource_account.clone();
        request.context.complete = true;
        for (key, values) in self.context.iter().flatten() {
            if values.is_null() {
                request.context.set_absent(key.clone());
            } else {
                request.context.set(key.clone(), strings(values)?);
            }
        }
        Ok(request)
    }

    pub fn stack(&self, request: &Request) -> Result<Stack, RequestError> {
        let identity = self.identity_policies.as_deref().unwrap_or_default();
        let resource = self.resource_policy.as_slice();
        let session = self.session_policies.as_deref().unwrap_or_default();
        let endpoint = self.endpoint_policies.as_deref().unwrap_or_default();

        let mut stack = Stack::default();
        for (layer, name, documents) in [
            (Layer::Identity, "identity_policies", identity),
            (request.resource_layer(), "resource_policy", resource),
            (Layer::Boundary, "boundary", self.boundary.as_slice()),
            (Layer::Session, "session_policies", session),
            (Layer::Endpoint, "endpoint_policies", endpoint),
        ] {
            add_level(&mut stack, layer, name, documents)?;
        }
        for (layer, levels) in [(Layer::Scp, &self.scps), (Layer::Rcp, &self.rcps)] {
            for (index, documents) in levels.iter().flatten().enumerate() {
                let name = format!("{}s[{index}]", layer.id());
                add_level(&mut stack, layer, &name, documents)?;
            }
        }
        Ok(stack)
    }
}

fn add_level(
    stack: &mut Stack,
    layer: Layer,
    level_name: &str,
    documents: &[Value],
) -> Result<(), RequestError> {
    // A level of SCPs with nothing attached allows nothing; any other empty layer is absent.
    if documents.is_empty() && layer != Layer::Scp {
        return Ok(());
    }
    let mut policies = Vec::with_capacity(documents.len());
    for (index, document) in documents.iter().enumerate() {
        let name = if documents.len() == 1 {
            level_name.to_owned()
        } else {
            format!("{level_name}[{index}]")
        };
        match Policy::parse(&name, document) {
            Ok(policy) => policies.push(Arc::new(policy)),
            Err(cause) => return Err(RequestError::Policy { name, cause }),
        }
    }
    stack.levels.push(Level::new(layer, level_name, policies));
    Ok(())
}
