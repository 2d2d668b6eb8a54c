//! The command that takes a logged change back.

use crate::edit::{Change, EditKind, EntityKind};
use crate::model::{Fix, FixKind};
use crate::text::shell_word;

/// Only a detached policy can be put back from its record alone.
pub(crate) fn undoing(change: &Change) -> Option<Fix> {
    let EditKind::Detach(policy) = &change.edit.kind else {
        return None;
    };
    let kind = match change.edit.entity.kind() {
        EntityKind::Role => "role",
        EntityKind::User => "user",
        _ => "group",
    };
    let command = format!(
        "aws iam attach-{kind}-policy --{kind}-name {} --policy-arn {}",
        shell_word(&change.name),
        shell_word(policy)
    );
    let title = "Or, if the policy was detached by mistake, attach it again";
    Some(Fix::unverified(FixKind::Command, title.into(), command))
}
