//! Which policy layer refused.

use std::sync::Arc;

use super::outcome::{NEEDS_IAM, Outcome, Proof, SILENT, Weight};
use crate::diagnose::authorize::Authorization;
use crate::diagnose::case::Case;
use crate::text::printable;
use crate::model::{Arn, Confidence, Evidence, Layer};
use crate::policy::{LayerResult, Truth};

/// The layer's verdict in words, after the change that carried its policy.
pub(super) fn verdict(
    case: &Case<'_>,
    authorization: &Arc<Authorization>,
    result: &LayerResult,
    weight: Weight,
) -> Proof {
    let carrier = authorization
        .carried_by
        .as_ref()
        .filter(|_| matches!(result.layer, Layer::Trust | Layer::Resource));
    let text = result.describe(&authorization.request).1;
    let names_its_layer =
        text.contains(" policy of ") && matches!(result.layer, Layer::Trust | Layer::Resource);
    let place = if names_its_layer {
        String::new()
    } else {
        format!("In the {}, ", result.layer.title())
    };
    let words = Evidence::stated(printable(&format!("{place}{text}")));
    let evidence = carrier
        .map(|change| case.world.cite_change(change, ""))
        .into_iter()
        .chain([words]);
    let proof = Proof {
        authorization: Some(Arc::clone(authorization)),
        ..Proof::likely(weight, evidence)
    };
    if result.deny == Truth::Yes {
        proof.with("explicit", "yes")
    } else {
        proof
    }
}

/// Judges one layer. `fits` picks the kind of refusal that the rule is about.
pub(super) fn judge_layer(
    case: &Case<'_>,
    layer: Layer,
    fits: impl Fn(&LayerResult) -> bool,
) -> Outcome {
    let found = case
        .authorization()
        .and_then(|authorization| Some((authorization, authorization.layer(layer)?)));
    let Some((authorization, result)) = found else {
        let is_absent = case
            .authorization()
            .is_some_and(|authorization| !authorization.stack.unseen.contains(&layer));
        return if is_absent {
            Outcome::Fails(format!("no {} applies to this request", layer.title()))
        } else {
            by_turning_point(case, layer)
        };
    };
    let words = || {
        format!(
            "in the {}, {}",
            layer.title(),
            result.describe(&authorization.request).1
        )
    };
    // Messages of 2023 called a missing Allow in an SCP explicit.
    let agrees = !case.symptom.explicit_deny || result.deny > Truth::No || layer == Layer::Scp;
    match result.blocks() {
        Truth::Yes if fits(result) && agrees => {
            let is_thin = layer == Layer::Identity && authorization.identity_from_logs;
            let weight = if result.deny == Truth::Yes {
                Weight::Decisive
            } else if is_thin {
                Weight::Supports
            } else {
                Weight::Shows
            };
            verdict(case, authorization, result, weight).holds()
        }
        Truth::Maybe
            if result
                .deciding()
                .is_some_and(|cited| cited.condition().is_some())
                && fits(result)
                && agrees =>
        {
            // If all else that is known lets the request pass, the undecided condition is what is left.
            let is_alone = authorization
                .evaluation
                .layers
                .iter()
                .all(|other| other.layer == layer || other.blocks() == Truth::No)
                && !authorization.stack.unseen.contains(&Layer::Identity);
            let is_often_missed = result
                .deciding()
                .and_then(|cited| cited.condition())
                .is_some_and(|condition| {
                    let key = condition.key.to_ascii_lowercase();
                    [
                        "sts:externalid",
                        "aws:multifactorauth",
                        ":sourceidentity",
                        ":sub",
                    ]
                    .iter()
                    .any(|part| key.contains(part))
                });
            let confidence = if is_alone && is_often_missed && layer == Layer::Trust {
                Confidence::Likely
            } else {
                Confidence::Possible
            };
            Proof {
                confidence,
                ..verdict(case, authorization, result, Weight::Supports)
            }
            .holds()
        }
        Truth::Maybe => by_turning_point(case, layer),
        _ => Outcome::Fails(words()),
    }
}

/// Without the policies, a change to just one layer at the very point where the call broke or recovered still tells.
fn by_turning_point(case: &Case<'_>, layer: Layer) -> Outcome {
    let is_only = |changes: &[(_, Option<Layer>)]| {
        !changes.is_empty() && changes.iter().all(|(_, changed)| *changed == Some(layer))
    };
    // Any change in the organization is filed under one name, and few concern this account.
    if layer != Layer::Scp && (is_only(case.breaking_changes()) || is_only(&case.mending_changes()))
    {
        return Proof::likely(Weight::Supports, []).holds();
    }
    NEEDS_IAM
}

pub(super) fn is_about(case: &Case<'_>, action: &str) -> bool {
    case.authorization()
        .map_or(case.about.does(action), |authorization| {
            authorization.request.action.eq_ignore_ascii_case(action)
        })
}

fn lacks_allow(result: &LayerResult) -> bool {
    result.deny != Truth::Yes && result.allow != Truth::Yes
}

pub(super) fn blocks(case: &Case<'_>, layer: Layer) -> Outcome {
    judge_layer(case, layer, |_| true)
}

pub(super) fn identity_lacks_allow(case: &Case<'_>) -> Outcome {
    if is_about(case, "iam:PassRole") || case.about.assumes_a_role() || case.symptom.explicit_deny {
        return SILENT;
    }
    judge_layer(case, Layer::Identity, lacks_allow)
}

pub(super) fn identity_denies(case: &Case<'_>) -> Outcome {
    match judge_layer(case, Layer::Identity, |result| result.deny > Truth::No) {
        // A change alone does not show that a Deny is at work.
        Outcome::Holds(proof) if proof.authorization.is_none() && !case.symptom.explicit_deny => {
            SILENT
        }
        outcome => outcome,
    }
}

pub(super) fn resource_policy_blocks(case: &Case<'_>, of_a_key: bool) -> Outcome {
    let is_key = case
        .about
        .action
        .as_deref()
        .is_some_and(|action| action.starts_with("kms:"));
    if is_key != of_a_key {
        return SILENT;
    }
    // A grant can allow what the key policy does not, but the call failed, so none did.
    blocks(case, Layer::Resource)
}

/// No input holds endpoint policies, so this can only rule the cause out.
pub(super) fn endpoint_used(case: &Case<'_>) -> Outcome {
    let is_direct = case.event().is_some_and(|event| {
        event
            .context
            .iter()
            .any(|(key, value)| *key == "aws:SourceVpce" && value.is_empty())
    });
    if is_direct && case.symptom.layer.is_none() {
        Outcome::Fails("the call came through no VPC endpoint".into())
    } else {
        SILENT
    }
}

pub(super) fn boundary_not_attached(case: &Case<'_>) -> Outcome {
    let Some(authorization) = case.authorization() else {
        return NEEDS_IAM;
    };
    let asks_for_it = |result: &&LayerResult| {
        let conditions = result
            .deciding()
            .map_or(&[][..], |cited| &cited.statement().conditions);
        result.blocks() > Truth::No
            && conditions.iter().any(|condition| {
                condition
                    .key
                    .eq_ignore_ascii_case("iam:PermissionsBoundary")
            })
    };
    let Some(result) = authorization.evaluation.layers.iter().find(asks_for_it) else {
        let is_seen = !authorization
            .stack
            .unseen
            .iter()
            .any(|layer| matches!(layer, Layer::Identity | Layer::Boundary));
        return if is_seen && authorization.is_denied() {
            Outcome::Fails("no known statement asks for a boundary".into())
        } else {
            NEEDS_IAM
        };
    };
    let conditions = result
        .deciding()
        .into_iter()
        .flat_map(|cited| &cited.statement().conditions);
    let wanted = conditions
        .filter(|condition| {
            condition
                .key
                .eq_ignore_ascii_case("iam:PermissionsBoundary")
        })
        .flat_map(|condition| condition.wanted())
        .next();
    let proof = verdict(case, authorization, result, Weight::Decisive);
    let proof = Proof {
        authorization: None,
        ..proof
    };
    wanted
        .filter(|arn| arn.starts_with("arn:"))
        .into_iter()
        .fold(proof, |proof, arn| proof.with("boundary", arn))
        .holds()
}

pub(super) fn passrole_denied(case: &Case<'_>) -> Outcome {
    if is_about(case, "iam:PassRole") {
        return match judge_layer(case, Layer::Identity, lacks_allow) {
            Outcome::Holds(proof) if case.symptom.facts.action.is_none() => {
                with_passed_role(case, *proof).holds()
            }
            outcome => outcome,
        };
    }
    let Some(authorization) = case
        .authorization()
        .filter(|_| case.symptom.facts.action.is_none())
    else {
        return if case.symptom.facts.action.is_none() {
            NEEDS_IAM
        } else {
            SILENT
        };
    };
    // The dependent request was tried, and would have been taken had it been refused.
    let is_whole = authorization
        .stack
        .levels
        .iter()
        .any(|level| level.layer == Layer::Identity && level.complete);
    if is_whole && case.about.role.is_some() && !authorization.is_denied() {
        Outcome::Fails("the caller's policies let it pass the role".into())
    } else {
        NEEDS_IAM
    }
}

/// Names the role that the message does not, and the profile that hid it.
fn with_passed_role(case: &Case<'_>, mut proof: Proof) -> Proof {
    if let Some(role) = case.passed_role() {
        proof = proof
            .with("role", role)
            .with("role_name", Arn::name_of(role));
    }
    if let (Some(profile), Some(role)) = (&case.about.profile, &case.about.role) {
        let text = format!(
            "The instance profile {profile} holds {role}, so the call passes {} to EC2",
            Arn::name_of(role)
        );
        proof.evidence.insert(0, Evidence::stated(printable(&text)));
    }
    proof
}
