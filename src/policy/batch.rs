//! One self-contained request, as `simulate --batch` reads it.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::document::{Policy, strings};
use super::evaluate::{Decision, Level, Stack, evaluate};
use super::request::Request;
use crate::model::Layer;

/// Unknown keys are refused: a misspelt layer would silently not exist.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    #[serde(alias = "name")]
    id: Option<Value>,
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

/// A request with every policy over it, parsed and ready to decide.
#[derive(Clone, Debug)]
pub struct Simulation {
    id: Option<Value>,
    request: Request,
    stack: Stack,
}

impl Simulation {
    pub(crate) fn new(request: Request, stack: Stack) -> Self {
        Self {
            id: None,
            request,
            stack,
        }
    }

    /// Reads one line of `simulate --batch`. What it omits does not exist.
    pub fn from_json(line: &str) -> Result<Self, String> {
        let line: Line = serde_json::from_str(line).map_err(|error| error.to_string())?;
        let mut request = Request::new(
            &line.principal,
            &line.action,
            Some(line.resource.as_deref().unwrap_or("*")),
        );
        request.resource_account = line.resource_account;
        request.context.complete = true;
        for (key, values) in line.context.unwrap_or_default() {
            request.context.set(
                key,
                if values.is_null() {
                    Vec::new()
                } else {
                    strings(&values)?
                },
            );
        }

        let mut stack = Stack::default();
        let mut add = |layer, name: &str, documents: Vec<Value>| {
            let parse = |(index, document)| {
                let name = if documents.len() == 1 {
                    name.to_owned()
                } else {
                    format!("{name}[{index}]")
                };
                Policy::parse(&name, document)
                    .map(Arc::new)
                    .map_err(|cause| format!("{name}: {cause}"))
            };
            // A level of SCPs with nothing attached allows nothing; any other empty layer is absent.
            if !documents.is_empty() || layer == Layer::Scp {
                stack.levels.push(Level::new(
                    layer,
                    name,
                    documents
                        .iter()
                        .enumerate()
                        .map(parse)
                        .collect::<Result<_, _>>()?,
                ));
            }
            Ok::<(), String>(())
        };
        add(
            Layer::Identity,
            "identity_policies",
            line.identity_policies.unwrap_or_default(),
        )?;
        let own_policy = if request.assumes_role() {
            Layer::Trust
        } else {
            Layer::Resource
        };
        add(
            own_policy,
            "resource_policy",
            line.resource_policy.into_iter().collect(),
        )?;
        add(
            Layer::Boundary,
            "boundary",
            line.boundary.into_iter().collect(),
        )?;
        add(
            Layer::Session,
            "session_policies",
            line.session_policies.unwrap_or_default(),
        )?;
        add(
            Layer::Endpoint,
            "endpoint_policies",
            line.endpoint_policies.unwrap_or_default(),
        )?;
        for (layer, levels) in [(Layer::Scp, line.scps), (Layer::Rcp, line.rcps)] {
            for (index, documents) in levels.into_iter().flatten().enumerate() {
                add(layer, &format!("{}s[{index}]", layer.id()), documents)?;
            }
        }
        Ok(Self {
            id: line.id,
            request,
            stack,
        })
    }

    pub fn decision(&self) -> Decision {
        evaluate(&self.request, &self.stack).decision
    }

    /// The decision, the layers that block, the trace, and what is missing.
    pub fn to_json(&self) -> Value {
        let evaluation = evaluate(&self.request, &self.stack);
        let trace = evaluation.trace(&self.request, &self.stack);
        let mut blocked_by: Vec<_> = trace
            .iter()
            .filter(|step| step.blocks)
            .map(|step| &step.layer)
            .collect();
        blocked_by.dedup();
        let missing = evaluation.missing(&self.request, &self.stack);
        let mut answer = json!({"decision": evaluation.decision, "blocked_by": blocked_by, "trace": trace, "missing": missing});
        if let Some(id) = &self.id {
            answer["id"] = id.clone();
        }
        answer
    }
}
