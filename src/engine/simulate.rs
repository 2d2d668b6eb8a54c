//! Decides one request against IAM files, as of the present.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::error::{Error, Result};
use super::sources::read_iam_files;
use crate::history::History;
use crate::model::{Arn, Skipped, Time};
use crate::policy::{Request, Simulation};
use crate::state::{IamState, Route};
use crate::trail::Inputs;

pub(crate) struct Question<'q> {
    pub principal: &'q str,
    pub action: &'q str,
    pub resource: Option<&'q str>,
    /// Each `KEY=VALUE`, or `KEY=` for a key that is absent.
    pub context: &'q [String],
}

pub(crate) struct Simulated {
    pub simulation: Simulation,
    /// What could not be read of the files.
    pub skipped: Vec<Skipped>,
}

pub(crate) fn simulate(question: &Question<'_>, iam_files: &[PathBuf]) -> Result<Simulated> {
    let request = question.request()?;
    let mut inputs = Inputs::default();
    let snapshot = read_iam_files(iam_files, &mut inputs);
    if snapshot.is_empty() && !inputs.skipped.is_empty() {
        return Err(Error::NoIamState(inputs.skipped));
    }
    let history = History::default();
    let state = IamState::new(&history, &snapshot);
    if let Some(caller) = Arn::parse(question.principal)
        && (caller.is_role() || caller.kind() == "user")
        && state.principal(caller, Time::MAX).stored.is_none()
    {
        return Err(Error::UnknownPrincipal(question.principal.into()));
    }
    let authorization = state.authorize(request, Time::MAX, Route::Unknown);
    Ok(Simulated {
        simulation: Simulation::new(authorization.request, authorization.stack),
        skipped: inputs.skipped,
    })
}

impl Question<'_> {
    fn request(&self) -> Result<Request> {
        let Self {
            principal, action, ..
        } = *self;
        if !action.contains(':') || action.contains('*') {
            return Err(Error::NotAnAction);
        }
        if !(principal.starts_with("arn:") || principal.contains('.') || principal == "anonymous") {
            return Err(Error::NotAPrincipal);
        }
        let mut context: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for pair in self.context {
            let (key, value) = pair
                .split_once('=')
                .ok_or_else(|| Error::NotAContext(pair.clone()))?;
            let values = context.entry(key).or_default();
            if !value.is_empty() {
                values.push(value);
            }
        }
        let mut request = Request::new(principal, action, self.resource);
        for (key, values) in context {
            request.context.set(key.to_owned(), values);
        }
        Ok(request)
    }
}
