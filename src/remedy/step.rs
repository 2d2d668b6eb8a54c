//! One change to one policy.

use serde_json::Value;

use crate::model::Layer;
use crate::text::member;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Add {
        layer: Layer,
        owner: String,
        statement: Value,
    },
    /// `label` names the statement that this one replaces.
    Replace {
        layer: Layer,
        label: String,
        statement: Value,
    },
}

pub(super) fn layer_of(step: &Step) -> Layer {
    let (Step::Add { layer, .. } | Step::Replace { layer, .. }) = step;
    *layer
}

pub(super) fn is_guardrail(step: &Step) -> bool {
    matches!(layer_of(step), Layer::Scp | Layer::Rcp)
        || matches!(step, Step::Replace { statement, .. } if member(statement, "Effect").is_some_and(|effect| effect != "Allow"))
}

/// Allows that differ only in their action become one.
pub(super) fn merge(steps: &mut Vec<Step>, step: Step) {
    let without_action = |step: &Step| {
        let mut step = step.clone();
        if let Step::Add { statement, .. } = &mut step {
            statement["Action"].take();
        }
        step
    };
    match (
        steps
            .iter_mut()
            .find(|known| without_action(known) == without_action(&step)),
        &step,
    ) {
        (
            Some(Step::Add {
                statement: known, ..
            }),
            Step::Add { statement, .. },
        ) => {
            let mut actions = known["Action"]
                .as_array()
                .cloned()
                .unwrap_or_else(|| vec![known["Action"].clone()]);
            if !actions.contains(&statement["Action"]) {
                actions.push(statement["Action"].clone());
                known["Action"] = actions.into();
            }
        }
        (Some(_), _) => {}
        (None, _) => steps.push(step),
    }
}
