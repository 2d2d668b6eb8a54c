//! Rule files: loading, matching and wording. docs/writing-rules.md describes the format.

mod describe;
mod file;
mod matching;
mod pattern;
mod template;

use std::path::Path;

use include_dir::{Dir, include_dir};

pub(crate) use file::Rule;
pub(super) use file::Strength;
pub(super) use matching::Matched;
pub(super) use template::Values;

use crate::model::Symptom;
use crate::text::decode;
use pattern::{Haystack, Patterns};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/rules");

#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub(crate) struct RuleError {
    file: String,
    cause: String,
}

pub(crate) struct RuleSet {
    /// By id.
    rules: Vec<Rule>,
    patterns: Patterns,
}

impl RuleSet {
    /// The built-in rules, and those in the folders. Only the latter are validated here: the tests validate the former.
    pub fn load(folders: &[impl AsRef<Path>]) -> Result<Self, RuleError> {
        let parse = |file: &include_dir::File<'_>| {
            Rule::parse(&file.path().display().to_string(), &decode(file.contents()))
        };
        let mut rules: Vec<Rule> = BUILT_IN.files().map(parse).collect::<Result<_, _>>()?;
        let mut custom: Vec<Rule> = Vec::new();
        for folder in folders {
            for rule in read_folder(folder.as_ref())? {
                if let Some(other) = custom.iter().find(|other| other.id == rule.id) {
                    return Err(rule.error(format!(
                        "the id {} is also in {}; keep one",
                        rule.id, other.file
                    )));
                }
                rule.validate()?;
                custom.push(rule);
            }
        }
        rules.retain(|rule| custom.iter().all(|other| other.id != rule.id));
        rules.append(&mut custom);
        rules.sort_by(|one, other| one.id.cmp(&other.id));
        let mut patterns = Patterns::default();
        rules
            .iter_mut()
            .flat_map(|rule| &mut rule.matches)
            .for_each(|entry| entry.register(&mut patterns));
        Ok(Self { rules, patterns })
    }

    pub fn built_in() -> Self {
        Self::load(&[] as &[&Path]).expect("the tests load the built-in rules")
    }

    pub fn all(&self) -> &[Rule] {
        &self.rules
    }

    pub fn get(&self, id: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    /// The rule with this id, or a message that offers the closest.
    pub fn require(&self, id: &str) -> Result<&Rule, String> {
        self.get(id).ok_or_else(|| {
            let closest = self
                .rules
                .iter()
                .map(|rule| (strsim::jaro_winkler(id, &rule.id), &rule.id))
                .max_by(|one, other| one.0.total_cmp(&other.0));
            let offer = closest
                .filter(|(likeness, _)| *likeness > 0.8)
                .map(|(_, id)| format!(" Did you mean {id}?"))
                .unwrap_or_default();
            format!("there is no rule {id:?}.{offer} `iamdx rules list` shows them all")
        })
    }

    /// Every rule that applies, with its strongest match, best first.
    pub(super) fn matching(&self, symptom: &Symptom, from_log: bool) -> Vec<Matched<'_>> {
        let plain = matching::without_spaces_in_masks(&symptom.text);
        let text = Haystack::new(&self.patterns, &plain);
        let nearby = Haystack::new(&self.patterns, &symptom.nearby);
        let subject = matching::Subject {
            symptom,
            from_log,
            text,
            nearby,
            patterns: &self.patterns,
        };
        let mut matched: Vec<_> = self
            .rules
            .iter()
            .filter_map(|rule| subject.best_match(rule))
            .collect();
        matched
            .sort_by_key(|matched| std::cmp::Reverse((matched.entry.strength, matched.entry.rank)));
        matched
    }
}

fn read_folder(folder: &Path) -> Result<Vec<Rule>, RuleError> {
    let error = |path: &Path, cause: String| RuleError {
        file: path.display().to_string(),
        cause,
    };
    let mut rules = Vec::new();
    for entry in walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .follow_links(true)
    {
        let entry = entry.map_err(|cause| {
            error(
                folder,
                cause
                    .io_error()
                    .map_or(cause.to_string(), ToString::to_string),
            )
        })?;
        let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
        // Editors add `.txt`, and leave hidden copies behind.
        let is_rule = entry.depth() == 0
            || (name.ends_with(".toml") || name.ends_with(".toml.txt"))
                && !name.starts_with('.')
                && name != "iamdx.toml";
        if entry.file_type().is_file() && is_rule {
            let bytes = std::fs::read(entry.path())
                .map_err(|cause| error(entry.path(), cause.to_string()))?;
            rules.push(Rule::parse(
                &entry.path().display().to_string(),
                &decode(&bytes),
            )?);
        }
    }
    if rules.is_empty() {
        Err(error(
            folder,
            "it holds no rule; a rule's file is named ID.toml".into(),
        ))
    } else {
        Ok(rules)
    }
}
