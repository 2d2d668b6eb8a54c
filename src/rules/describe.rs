//! Rules as Markdown, for `rules show` and the reference in docs/.

use std::fmt::Write;

use minijinja::Value;

use super::{Rule, RuleSet};
use crate::model::FixKind;

impl Rule {
    /// Takes the fixes as they come out for the rule's first example.
    pub(in crate::diagnose) fn describe(
        &self,
        fixes: &[crate::model::Fix],
        check: Option<&str>,
    ) -> String {
        let mut page = format!(
            "## {}\n\n**{}.** {}\n\n",
            self.id,
            self.title,
            self.cause.trim()
        );
        if let Some(example) = self.examples.wins.first() {
            _ = write!(page, "```text\n{}\n```\n\n", example.trim());
        }
        let check = check.map_or_else(
            || {
                self.check(&Value::from_pairs([
                    ("partition", "aws"),
                    ("text", " "),
                    ("nearby", " "),
                ]))
            },
            str::to_owned,
        );
        _ = write!(page, "Check:\n\n```sh\n{check}\n```\n\n");
        for fix in fixes {
            _ = match fix.kind {
                FixKind::Advice => write!(page, "{}: {}\n\n", fix.title, fix.text),
                kind => write!(
                    page,
                    "{}:\n\n```{}\n{}\n```\n\n",
                    fix.title,
                    kind.language(),
                    fix.text
                ),
            };
        }
        page.extend(self.links.iter().map(|link| format!("- <{link}>\n")));
        page
    }
}

impl RuleSet {
    pub(in crate::diagnose) fn index(&self) -> String {
        let rows = self
            .all()
            .iter()
            .map(|rule| format!("| [`{0}`](#{0}) | {1} |\n", rule.id, rule.title));
        std::iter::once("| Rule | Cause |\n|---|---|\n".to_owned())
            .chain(rows)
            .collect()
    }
}
