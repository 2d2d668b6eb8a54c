//! What can be wrong with a rule file, or with a rule's id on the command line.

use crate::text::NotText;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {fault}")]
pub(crate) struct RuleError {
    file: String,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("it holds no rule; a rule's file is named ID.toml")]
    EmptyFolder,
    #[error("line {line}: {message}")]
    Syntax { line: usize, message: String },
    #[error("the rule has version {found}, and this iamdx reads up to {newest}; upgrade iamdx")]
    Version { found: u32, newest: u32 },
    #[error("the id {id} is also in {other_file}; keep one")]
    RepeatedId { id: String, other_file: String },
    #[error("an id holds only letters, digits, - and _")]
    BadId,
    #[error("a rule needs a [[match]] and a [[fix]]")]
    Incomplete,
    #[error("a match of strength \"evidence\" needs checks")]
    NoChecks,
    #[error("a link starts with https://")]
    BadLink,
    #[error("{0:?} is no layer")]
    UnknownLayer(String),
    #[error("the rank {0} is above 100")]
    Rank(u8),
    #[error(transparent)]
    Regex(#[from] regex::Error),
    #[error("no pattern is named {0:?}; add it to the rule's [patterns]")]
    UnknownPattern(String),
    #[error("the pattern {0:?} uses itself, or grows too long")]
    EndlessPattern(String),
    #[error("{0}")]
    Template(std::sync::Arc<minijinja::Error>),
    #[error("{template}: {name:?} is no placeholder")]
    UnknownPlaceholder { template: String, name: String },
    #[error("{0}: a placeholder stands inside shell quotes; values are quoted for you")]
    QuotedPlaceholder(String),
}

impl Fault {
    pub fn in_file(self, file: impl ToString) -> RuleError {
        RuleError {
            file: file.to_string(),
            fault: self,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no rule {id:?}.{} `iamdx rules list` shows them all", offer(closest.as_deref()))]
pub(crate) struct UnknownRule {
    pub(super) id: String,
    pub(super) closest: Option<String>,
}

fn offer(closest: Option<&str>) -> String {
    closest.map_or(String::new(), |id| format!(" Did you mean {id}?"))
}
