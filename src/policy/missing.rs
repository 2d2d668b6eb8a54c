//! What an undecided evaluation lacks. `statement` finds it, and `trace` gathers it.

use std::fmt;

use crate::model::Layer;

/// Something that would have to be known to turn `unknown` into an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Missing {
    /// The values of a condition key.
    Key(String),
    /// The resource that the request names.
    Resource,
    /// Policies of this layer that are attached but were not seen.
    Policies(Layer),
    /// A layer that must allow, of which nothing was seen.
    Layer(Layer),
}

impl Missing {
    /// The name without its article.
    pub fn noun(&self) -> String {
        match self {
            Self::Key(key) => key.clone(),
            Self::Resource => "resource".to_owned(),
            Self::Policies(layer) => format!("rest of the {}", layer.title()),
            Self::Layer(layer) => layer.title().to_owned(),
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => formatter.write_str(key),
            Self::Resource | Self::Policies(_) | Self::Layer(_) => {
                write!(formatter, "the {}", self.noun())
            }
        }
    }
}
