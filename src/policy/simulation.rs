//! The evaluator's public face: one self-contained request, and the answer that `simulate` prints.

use serde_json::{Value, json};

use super::batch::Line;
use super::error::RequestError;
use super::evaluate::evaluate;
use super::missing::Missing;
use super::outcome::Decision;
use super::request::Request;
use super::stack::Stack;
use crate::model::TraceStep;

/// A request with every policy over it, parsed and ready to decide.
#[derive(Clone, Debug)]
pub struct Simulation {
    id: Option<Value>,
    request: Request,
    stack: Stack,
}

/// A decision with its reasons.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub decision: Decision,
    pub trace: Vec<TraceStep>,
    /// Empty unless the decision is `unknown`.
    pub missing: Vec<Missing>,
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
        // This signature is released API: a typed error would break programs that call it.
        Self::parse(line).map_err(|error| error.to_string())
    }

    /// [`Self::from_json`] with a typed error.
    pub(crate) fn parse(line: &str) -> Result<Self, RequestError> {
        let line: Line = serde_json::from_str(line).map_err(RequestError::Json)?;
        let request = line.request()?;
        let stack = line.stack(&request)?;
        Ok(Self {
            id: line.id,
            request,
            stack,
        })
    }

    /// The decision alone, without the cost of wording a trace.
    pub fn decision(&self) -> Decision {
        evaluate(&self.request, &self.stack).decision
    }

    pub(crate) fn answer(&self) -> Answer {
        let evaluation = evaluate(&self.request, &self.stack);
        Answer {
            decision: evaluation.decision,
            trace: evaluation.trace(&self.request, &self.stack),
            missing: evaluation.missing(&self.request, &self.stack),
        }
    }

    /// The decision, the layers that block, the trace, and what is missing.
    pub fn to_json(&self) -> Value {
        let answer = self.answer();
        let blocking = answer.trace.iter().filter(|step| step.blocks);
        let mut blocked_by: Vec<_> = blocking.map(|step| &step.layer).collect();
        blocked_by.dedup();
        let missing: Vec<_> = answer.missing.iter().map(Missing::to_string).collect();
        let mut object = json!({
            "decision": answer.decision.as_str(),
            "blocked_by": blocked_by,
            "trace": answer.trace,
            "missing": missing,
        });
        if let Some(id) = &self.id {
            object["id"] = id.clone();
        }
        object
    }
}
