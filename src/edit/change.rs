//! An edit, and an edit that a log shows somebody making.

use super::entity::Entity;
use super::kind::EditKind;
use crate::model::{EventId, Time};

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub entity: Entity,
    pub kind: EditKind,
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub edit: Edit,
    /// The entity's name or ARN as the record wrote it.
    pub name: String,
    pub time: Time,
    pub id: EventId,
    pub operation: String,
    pub account: String,
    pub region: String,
    /// The role or user who made it.
    pub actor: String,
    pub session: String,
    pub by_terraform: bool,
}
