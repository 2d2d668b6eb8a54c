//! Puts an evaluation into words.

use super::evaluate::{Cited, Evaluation, LayerResult, Stack};
use super::request::Request;
use super::statement::Miss;
use super::{Decision, Truth};
use crate::text::{member, printable, shorten};
use crate::model::{Arn, Layer, StepResult, TraceStep};

impl Cited {
    /// `statement PassToEcs of deploy`
    pub fn label(&self) -> String {
        let name = self
            .statement()
            .sid()
            .map_or_else(|| (self.index + 1).to_string(), str::to_owned);
        format!("statement {name} of {}", self.policy.short_name())
    }

    /// Why an Allow falls short.
    pub fn shortfall(&self, request: &Request) -> String {
        let (label, statement) = (self.label(), self.statement());
        match (self.miss, self.condition()) {
            (_, Some(condition)) => {
                let wanted = condition.wanted().collect::<Vec<_>>().join(", ");
                let actual = actual_value(request, &condition.key);
                format!(
                    "{label} allows this only with {} {} {wanted}, and here it is {actual}",
                    condition.key, condition.operator
                )
            }
            (Some(Miss::Principal), _) => {
                let names = statement.principal_names().collect::<Vec<_>>().join(", ");
                format!(
                    "{label} allows the action, but names {}, not {}",
                    shorten(&names, 300),
                    Arn::without_session(&request.principal)
                )
            }
            _ => match member(&statement.source, "Resource") {
                Some(resources) => format!(
                    "{label} allows the action only on {}",
                    shorten(&resources.to_string().replace(['"', '[', ']'], ""), 300)
                ),
                None => format!(
                    "{label} allows the action, but its NotResource leaves this resource out"
                ),
            },
        }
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
    /// The statement that decides this layer.
    pub fn deciding(&self) -> Option<&Cited> {
        let lacks_allow = self.required && self.allow == Truth::No;
        if self.deny == Truth::Yes || self.deny == Truth::Maybe && !lacks_allow {
            self.denial.as_ref()
        } else {
            self.nearest.as_ref()
        }
    }

    pub fn describe(&self, request: &Request) -> (StepResult, String) {
        let action = &request.action;
        match (self.deciding(), self.allow) {
            (Some(cited), _) if !cited.statement().allows && self.deny == Truth::Yes => {
                let conditions =
                    cited.statement().conditions.iter().map(|test| {
                        format!("{} is {}", test.key, actual_value(request, &test.key))
                    });
                let because = conditions.collect::<Vec<_>>().join(" and ");
                let because = if because.is_empty() {
                    because
                } else {
                    format!(", as {because}")
                };
                (
                    StepResult::Denies,
                    format!("{} denies {action}{because}", cited.label()),
                )
            }
            (Some(cited), _) if !cited.statement().allows => {
                let unknown = cited
                    .statement()
                    .unknowns(request)
                    .collect::<Vec<_>>()
                    .join(", ");
                (
                    StepResult::Unknown,
                    format!(
                        "{} may deny {action}: that depends on {unknown}",
                        cited.label()
                    ),
                )
            }
            _ if self.layer == Layer::Rcp => (StepResult::Allows, "no statement denies it".into()),
            (Some(cited), Truth::Yes) => (
                StepResult::Allows,
                format!("{} allows {action}", cited.label()),
            ),
            (_, Truth::No) if !self.required => (
                StepResult::Silent,
                "no Allow here, and none is needed".into(),
            ),
            (Some(cited), Truth::No) => (StepResult::NoAllow, cited.shortfall(request)),
            (None, Truth::No) if self.level.is_none() => (
                StepResult::NoAllow,
                format!("there is none, so nothing allows {action}"),
            ),
            (None, Truth::No) => (StepResult::NoAllow, format!("no statement allows {action}")),
            (Some(cited), _) => (StepResult::Unknown, cited.shortfall(request)),
            (None, _) => (
                StepResult::Unknown,
                format!("no known statement allows {action}, but not every policy was seen"),
            ),
        }
    }
}

impl Evaluation {
    pub fn trace(&self, request: &Request, stack: &Stack) -> Vec<TraceStep> {
        let plain = |layer: &str, result, text: &str| TraceStep {
            layer: layer.into(),
            result,
            blocks: result == StepResult::Denies,
            text: printable(text).into_owned(),
            policy: None,
            sid: None,
            statement: None,
        };
        let step = |result: &LayerResult| {
            let (outcome, text) = result.describe(request);
            let level = result
                .level
                .filter(|_| matches!(result.layer, Layer::Scp | Layer::Rcp));
            let text = level
                .map(|index| format!("at {}: {text}", stack.levels[index].owner))
                .unwrap_or(text);
            let cited = result.deciding().filter(|_| outcome != StepResult::Silent);
            TraceStep {
                blocks: result.blocks() == Truth::Yes,
                policy: cited.map(|cited| printable(&cited.policy.name).into_owned()),
                sid: cited
                    .and_then(|cited| cited.statement().sid())
                    .map(|sid| printable(sid).into_owned()),
                statement: cited
                    .filter(|_| outcome != StepResult::Allows)
                    .map(|cited| cited.statement().source.clone()),
                ..plain(result.layer.id(), outcome, &text)
            }
        };
        let outcome = if self.decision == Decision::Allow {
            StepResult::Allows
        } else {
            StepResult::Denies
        };
        let overriding = self.overriding_rule.map(|rule| plain("aws", outcome, rule));
        let unseen = stack
            .unseen
            .iter()
            .map(|layer| plain(layer.id(), StepResult::Unseen, "not seen"));
        overriding
            .into_iter()
            .chain(self.layers.iter().map(step))
            .chain(unseen)
            .collect()
    }

    /// What would have to be known to turn `unknown` into an answer.
    pub fn missing(&self, request: &Request, stack: &Stack) -> Vec<String> {
        let mut missing = Vec::new();
        for result in self
            .layers
            .iter()
            .filter(|_| self.decision == Decision::Unknown)
        {
            let undecided = [
                (result.deny, &result.denial),
                (result.allow, &result.nearest),
            ];
            let cited = undecided
                .into_iter()
                .filter(|(truth, _)| *truth == Truth::Maybe)
                .filter_map(|(_, cited)| cited.as_ref());
            missing.extend(
                cited
                    .flat_map(|cited| cited.statement().unknowns(request))
                    .map(|key| printable(key).into_owned()),
            );
            if result.allow == Truth::Maybe
                && result
                    .level
                    .is_some_and(|index| !stack.levels[index].complete)
            {
                missing.push(format!("the rest of the {}", result.layer.title()));
            }
        }
        missing.sort();
        missing.dedup();
        missing
    }
}
