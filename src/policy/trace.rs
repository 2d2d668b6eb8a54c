//! Puts what `evaluate` found into words: a sentence for each layer, and what is left unknown.

use super::combine::needed_but_unseen;
use super::missing::Missing;
use super::outcome::{Cited, Decision, Evaluation, LayerResult};
use super::request::Request;
use super::stack::Stack;
use super::statement::Miss;
use super::truth::Truth;
use crate::model::{Arn, Layer, StepResult, TraceStep};
use crate::text::{member, printable, shorten};

/// How much of a list of principals or resources a sentence quotes.
const MAX_LIST_CHARACTERS: usize = 300;

/// One layer's verdict in words.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub result: StepResult,
    pub text: String,
    /// Whether the text holds a statement's label.
    pub cites_statement: bool,
}

impl Description {
    fn citing(result: StepResult, text: String) -> Self {
        Self {
            result,
            text,
            cites_statement: true,
        }
    }

    fn plain(result: StepResult, text: String) -> Self {
        Self {
            result,
            text,
            cites_statement: false,
        }
    }
}

impl Cited {
    /// `statement PassToEcs of deploy`
    pub fn label(&self) -> String {
        let policy = self.policy.short_name();
        match self.statement().sid() {
            Some(sid) => format!("statement {sid} of {policy}"),
            None => format!("statement {} of {policy}", self.index + 1),
        }
    }

    /// Why an Allow falls short.
    pub fn shortfall(&self, request: &Request) -> String {
        let label = self.label();
        let statement = self.statement();
        if let Some(condition) = self.condition() {
            let wanted = condition.wanted().collect::<Vec<_>>().join(", ");
            let actual = actual_value(request, &condition.key);
            format!(
                "{label} allows this only with {} {} {wanted}, and here it is {actual}",
                condition.key, condition.operator
            )
        } else if self.miss == Some(Miss::Principal) {
            let names = statement.principal_names().collect::<Vec<_>>().join(", ");
            let names = shorten(&names, MAX_LIST_CHARACTERS);
            let caller = Arn::without_session(&request.principal);
            format!("{label} allows the action, but names {names}, not {caller}")
        } else if let Some(resources) = member(&statement.source, "Resource") {
            let resources = resources.to_string().replace(['"', '[', ']'], "");
            let resources = shorten(&resources, MAX_LIST_CHARACTERS);
            format!("{label} allows the action only on {resources}")
        } else {
            format!("{label} allows the action, but its NotResource leaves this resource out")
        }
    }

    /// Why a Deny applies.
    fn sure_denial(&self, request: &Request) -> String {
        let denial = format!("{} denies {}", self.label(), request.action);
        let mut reasons = Vec::new();
        for condition in &self.statement().conditions {
            let actual = actual_value(request, &condition.key);
            reasons.push(format!("{} is {actual}", condition.key));
        }
        if reasons.is_empty() {
            denial
        } else {
            format!("{denial}, as {}", reasons.join(" and "))
        }
    }

    /// What an undecided Deny depends on.
    fn possible_denial(&self, request: &Request) -> String {
        let unknowns = self.statement().unknowns(request);
        let names: Vec<_> = unknowns.iter().map(Missing::to_string).collect();
        format!(
            "{} may deny {}: that depends on {}",
            self.label(),
            request.action,
            names.join(", ")
        )
    }
}

fn actual_value(request: &Request, key: &str) -> String {
    match request.context.get(key) {
        None => "not known".into(),
        Some([]) => "absent".into(),
        Some(values) => values.join(", "),
    }
}

impl LayerResult {
    pub fn describe(&self, request: &Request) -> Description {
        match self.deciding() {
            Some(cited) if !cited.statement().allows => self.describe_deny(cited, request),
            _ if self.layer == Layer::Rcp => {
                Description::plain(StepResult::Allows, "no statement denies it".into())
            }
            _ if self.allow == Truth::No && !self.required => {
                let text = "no Allow here, and none is needed".into();
                Description::plain(StepResult::Silent, text)
            }
            Some(cited) => self.describe_allow(cited, request),
            None => self.describe_no_statement(&request.action),
        }
    }

    fn describe_deny(&self, cited: &Cited, request: &Request) -> Description {
        if self.deny == Truth::Yes {
            Description::citing(StepResult::Denies, cited.sure_denial(request))
        } else {
            Description::citing(StepResult::Unknown, cited.possible_denial(request))
        }
    }

    fn describe_allow(&self, cited: &Cited, request: &Request) -> Description {
        match self.allow {
            Truth::Yes => {
                let text = format!("{} allows {}", cited.label(), request.action);
                Description::citing(StepResult::Allows, text)
            }
            Truth::Maybe => Description::citing(StepResult::Unknown, cited.shortfall(request)),
            Truth::No => Description::citing(StepResult::NoAllow, cited.shortfall(request)),
        }
    }

    fn describe_no_statement(&self, action: &str) -> Description {
        if self.allow != Truth::No {
            let text = format!("no known statement allows {action}, but not every policy was seen");
            return Description::plain(StepResult::Unknown, text);
        }
        let text = match self.level {
            Some(_) => format!("no statement allows {action}"),
            None => format!("there is none, so nothing allows {action}"),
        };
        Description::plain(StepResult::NoAllow, text)
    }

    fn step(&self, request: &Request, stack: &Stack) -> TraceStep {
        let description = self.describe(request);
        let result = description.result;
        let text = match (self.layer, self.level) {
            (Layer::Scp | Layer::Rcp, Some(index)) => {
                format!("at {}: {}", stack.levels[index].owner, description.text)
            }
            _ => description.text,
        };
        let mut step = plain_step(self.layer.id(), result, &text);
        step.blocks = self.blocks() == Truth::Yes;
        if result != StepResult::Silent
            && let Some(cited) = self.deciding()
        {
            let statement = cited.statement();
            step.policy = Some(printable(&cited.policy.name).into_owned());
            step.sid = statement.sid().map(|sid| printable(sid).into_owned());
            if result != StepResult::Allows {
                step.statement = Some(statement.source.clone());
            }
        }
        step
    }

    /// What would have to be known to decide this layer.
    fn unknowns(&self, request: &Request, stack: &Stack) -> Vec<Missing> {
        let mut unknowns = Vec::new();
        if self.deny == Truth::Maybe
            && let Some(cited) = &self.denial
        {
            unknowns.extend(cited.statement().unknowns(request));
        }
        if self.allow == Truth::Maybe {
            if let Some(cited) = &self.nearest {
                unknowns.extend(cited.statement().unknowns(request));
            }
            if self
                .level
                .is_some_and(|index| !stack.levels[index].complete)
            {
                unknowns.push(Missing::Policies(self.layer));
            }
        }
        unknowns
    }
}

/// A step that cites no statement.
fn plain_step(layer: &str, result: StepResult, text: &str) -> TraceStep {
    TraceStep {
        layer: layer.into(),
        result,
        blocks: result == StepResult::Denies,
        text: printable(text).into_owned(),
        policy: None,
        sid: None,
        statement: None,
    }
}

impl Evaluation {
    pub fn trace(&self, request: &Request, stack: &Stack) -> Vec<TraceStep> {
        let mut steps = Vec::new();
        if let Some(rule) = self.overriding_rule {
            let result = if self.decision == Decision::Allow {
                StepResult::Allows
            } else {
                StepResult::Denies
            };
            steps.push(plain_step("aws", result, rule));
        }
        for result in &self.layers {
            steps.push(result.step(request, stack));
        }
        for layer in &stack.unseen {
            steps.push(plain_step(layer.id(), StepResult::Unseen, "not seen"));
        }
        steps
    }

    /// What would have to be known to turn `unknown` into an answer, in the order of its text.
    pub fn missing(&self, request: &Request, stack: &Stack) -> Vec<Missing> {
        if self.decision != Decision::Unknown {
            return Vec::new();
        }
        let mut missing: Vec<_> = self
            .layers
            .iter()
            .flat_map(|result| result.unknowns(request, stack))
            .map(|unknown| match unknown {
                Missing::Key(key) => Missing::Key(printable(&key).into_owned()),
                other => other,
            })
            .collect();
        let unseen = needed_but_unseen(&self.layers, request, stack);
        missing.extend(unseen.into_iter().map(Missing::Layer));
        missing.sort_by_cached_key(Missing::to_string);
        missing.dedup_by_key(|unknown| unknown.to_string());
        missing
    }
}
