//! What an edit does to its entity.

use crate::policy::Document;

/// A document is `None` where a log shows the change but not the new text.
#[derive(Clone, Debug)]
pub(crate) enum EditKind {
    Created {
        /// Its trust policy, key policy or first version.
        document: Option<Document>,
        boundary: Option<String>,
        /// A service-linked role comes with policies that no record shows.
        has_unseen_policies: bool,
    },
    Deleted,
    /// Replaces the entity's own policy: a trust, key or bucket policy, or a default version.
    PutDocument(Option<Document>),
    DeleteDocument,
    PutInline {
        name: String,
        document: Option<Document>,
    },
    DeleteInline(String),
    Attach(String),
    Detach(String),
    PutBoundary(String),
    DeleteBoundary,
    /// A role into a profile, a user into a group, or an alias to a key.
    Link(String),
    Unlink(String),
    KeyState(KeyState),
    BlocksPublicAccess(bool),
    /// An access key, a grant or an audience was added.
    Granted,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyState {
    Enabled,
    Disabled,
    PendingDeletion,
}

impl KeyState {
    /// As KMS spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enabled => "Enabled",
            Self::Disabled => "Disabled",
            Self::PendingDeletion => "PendingDeletion",
        }
    }
}

impl EditKind {
    pub fn is_creation(&self) -> bool {
        matches!(self, Self::Created { .. })
    }

    pub fn is_deletion(&self) -> bool {
        matches!(self, Self::Deleted)
    }

    /// The policy, role, group or key that it gives to its entity or takes from it.
    pub fn object(&self) -> Option<&str> {
        match self {
            Self::PutInline { name, .. }
            | Self::DeleteInline(name)
            | Self::Attach(name)
            | Self::Detach(name)
            | Self::Link(name)
            | Self::Unlink(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this can make a call work that did not.
    pub fn may_enable(&self) -> bool {
        matches!(
            self,
            Self::Created { .. }
                | Self::PutDocument(_)
                | Self::PutInline { .. }
                | Self::Attach(_)
                | Self::Link(_)
                | Self::Granted
                | Self::KeyState(KeyState::Enabled)
                | Self::BlocksPublicAccess(false)
        )
    }

    /// Records of one second have no order of their own. Tools create, then remove, then add, and
    /// delete last.
    pub fn order_in_a_second(&self) -> u8 {
        match self {
            Self::Created { .. } => 0,
            Self::Unlink(_) | Self::Detach(_) | Self::DeleteInline(_) | Self::DeleteDocument => 1,
            Self::Deleted => 3,
            _ => 2,
        }
    }
}
