use std::sync::Arc;

use serde_json::{Value, json};

use super::{IamState, Route};
use crate::edit::{Edit, EditKind, Entity, EntityKind};
use crate::history::History;
use crate::model::Time;
use crate::policy::{Decision, Request};
use crate::snapshot::{self, Snapshot};

const ROLE: &str = "arn:aws:iam::111122223333:role/app";
const SHARED: &str = "arn:aws:iam::111122223333:policy/shared";

fn document(effect: &str, action: &str) -> Value {
    json!({"Statement": [{"Effect": effect, "Action": action, "Resource": "*"}]})
}

fn snapshot() -> Snapshot {
    let version = json!({"IsDefaultVersion": true, "Document": document("Allow", "ec2:*")});
    let details = json!({
        "RoleDetailList": [{"Arn": ROLE, "AttachedManagedPolicies": [{"PolicyArn": SHARED}]}],
        "Policies": [{"Arn": SHARED, "PolicyVersionList": [version]}],
    });
    snapshot::read("iam.json", details.to_string().as_bytes())
        .unwrap()
        .snapshot
}

fn decide(state: IamState<'_>, action: &str) -> Decision {
    let request = Request::new(ROLE, action, Some("*"));
    state
        .authorize(request, Time::MAX, Route::Direct)
        .evaluation
        .decision
}

#[test]
fn edits_change_the_decision_and_leave_the_state_beneath_alone() {
    let (history, snapshot) = (History::default(), snapshot());
    let state = IamState::new(&history, &snapshot);
    let role = Entity::new(EntityKind::Role, "111122223333", "APP");
    let policy = Entity::new(EntityKind::Policy, "111122223333", SHARED);
    let deny = EditKind::PutInline {
        name: "no".into(),
        document: Some(document("Deny", "ec2:*").into()),
    };
    let narrower = EditKind::PutDocument(Some(document("Allow", "rds:*").into()));
    for (entity, kind, wanted) in [
        (
            &role,
            EditKind::Detach(SHARED.into()),
            Decision::ImplicitDeny,
        ),
        (&role, deny, Decision::ExplicitDeny),
        (&policy, narrower, Decision::ImplicitDeny),
    ] {
        let edits = [Edit {
            entity: entity.clone(),
            kind,
        }];
        assert_eq!(
            decide(state.with(&edits), "ec2:DescribeVpcs"),
            wanted,
            "{edits:?}"
        );
        assert_eq!(decide(state, "ec2:DescribeVpcs"), Decision::Allow);
    }
}

#[test]
fn a_policy_is_parsed_once_whatever_is_laid_over_it() {
    let (history, snapshot) = (History::default(), snapshot());
    let state = IamState::new(&history, &snapshot);
    let edits = [Edit {
        entity: Entity::new(EntityKind::Role, "111122223333", "app"),
        kind: EditKind::DeleteBoundary,
    }];
    let first = state.managed_policy(SHARED, Time::MAX).unwrap();
    let second = state
        .with(&edits)
        .managed_policy(SHARED, Time::MAX)
        .unwrap();
    assert!(Arc::ptr_eq(&first, &second));
}
