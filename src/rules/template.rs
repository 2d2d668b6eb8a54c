//! A rule's wording, with each value escaped for the place that it goes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use super::file::Rule;
use super::matching::Match;
use crate::text::{hcl_inner, identifier, json_inner, printable, shell_word};
use crate::model::{Fix, FixKind};

pub(crate) type Values<'v> = BTreeMap<&'v str, Value>;

const PLACEHOLDERS: &str = "error_code service operation action actions text nearby principal caller caller_name caller_kind \
    caller_account resource resource_name resource_account policy_resource account region partition address resource_type explicit \
    deny_policy role role_name role_account service_principal profile bucket key key_id key_account key_region oidc_url oidc_arn \
    subject audience real_key real_account real_region real_profile other_role boundary owned proven \
    condition_key external_id other_owner";

impl Rule {
    /// Each template with its name, which ends in the kind of text that it makes.
    fn sources(&self) -> impl Iterator<Item = (String, &str)> {
        let summaries = self
            .matches
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| {
                Some((format!("summary {index}"), entry.summary.as_deref()?))
            });
        let fixes = self.fixes.iter().enumerate().flat_map(|(index, fix)| {
            [
                (format!("fix {} title", index + 1), fix.title.as_str()),
                (format!("fix {} {}", index + 1, fix.kind), fix.text.as_str()),
            ]
        });
        [
            ("summary".into(), self.summary.as_str()),
            ("check command".into(), self.check.as_str()),
        ]
        .into_iter()
        .chain(summaries)
        .chain(fixes)
    }

    fn environment(&self) -> Result<&Environment<'static>, &String> {
        let build = || {
            let mut environment = Environment::new();
            environment.set_undefined_behavior(UndefinedBehavior::Chainable);
            environment.set_auto_escape_callback(|_| AutoEscape::None);
            environment.add_filter("ident", |name: Option<String>| {
                identifier(&name.unwrap_or_default())
            });
            environment.set_formatter(|out, state, value| {
                if value.is_undefined() || value.is_none() {
                    return Ok(());
                }
                let text = value
                    .as_str()
                    .map_or_else(|| value.to_string().into(), Cow::from);
                let text = printable(&text);
                Ok(match state.name().rsplit(' ').next() {
                    Some("command") => out.write_str(&shell_word(&text)),
                    Some("policy") => out.write_str(&json_inner(&text)),
                    Some("terraform") => out.write_str(&hcl_inner(&text)),
                    _ => out.write_str(&text),
                }?)
            });
            for (name, source) in self.sources() {
                environment
                    .add_template_owned(name, source.to_owned())
                    .map_err(|error| error.to_string())?;
            }
            Ok(environment)
        };
        self.templates.get_or_init(build).as_ref()
    }

    pub(super) fn validate_templates(&self, captures: &[String]) -> Result<(), String> {
        let environment = self.environment()?;
        for (name, source) in self.sources() {
            let used = environment
                .get_template(&name)
                .map_err(|error| error.to_string())?
                .undeclared_variables(false);
            let is_known = |variable: &&String| {
                PLACEHOLDERS.split(' ').any(|known| known == *variable)
                    || captures.contains(variable)
                    || source.contains(&format!("set {variable} ="))
            };
            if let Some(unknown) = used.iter().filter(|variable| !is_known(variable)).min() {
                return Err(format!("{name}: {unknown:?} is no placeholder"));
            }
            if name.ends_with("command") && quotes_a_placeholder(source) {
                return Err(format!(
                    "{name}: a placeholder stands inside shell quotes; values are quoted for you"
                ));
            }
        }
        Ok(())
    }

    fn render(&self, name: &str, values: &Value) -> String {
        let rendered = self
            .environment()
            .map_err(String::clone)
            .and_then(|environment| {
                environment
                    .get_template(name)
                    .and_then(|template| template.render(values.clone()))
                    .map_err(|error| error.to_string())
            });
        let text =
            rendered.unwrap_or_else(|error| format!("# {} cannot be worded: {error}", self.file));
        // Conditions leave blank lines and spaces behind.
        let mut tidy = String::with_capacity(text.len());
        for line in text.trim().lines().map(str::trim_end) {
            if !line.is_empty() || !tidy.ends_with("\n\n") {
                tidy.extend([line, "\n"]);
            }
        }
        tidy.pop();
        tidy
    }

    pub(in crate::diagnose) fn summary(&self, entry: Option<&Match>, values: &Value) -> String {
        let index = self.matches.iter().position(|own| {
            entry.is_some_and(|entry| std::ptr::eq(own, entry)) && own.summary.is_some()
        });
        self.render(
            &index.map_or("summary".into(), |index| format!("summary {index}")),
            values,
        )
        .replace('\n', " ")
    }

    pub(in crate::diagnose) fn check(&self, values: &Value) -> String {
        self.render("check command", values)
    }

    pub(in crate::diagnose) fn fixes(&self, values: &Value) -> Vec<Fix> {
        let fix = |(index, kind): (usize, FixKind)| {
            let text = Some(self.render(&format!("fix {index} {kind}"), values))
                .filter(|text| !text.is_empty())?;
            Some(Fix {
                kind,
                title: self.render(&format!("fix {index} title"), values),
                text,
                verified: false,
                unseen: Vec::new(),
            })
        };
        (1..)
            .zip(self.fixes.iter().map(|fix| fix.kind))
            .filter_map(fix)
            .collect()
    }
}

/// Inside quotes, the quotes around a value would end them instead.
fn quotes_a_placeholder(source: &str) -> bool {
    let plain = crate::text::pattern!(r"(?s)\{%.*?%\}").replace_all(source, "");
    let plain = crate::text::pattern!(r"(?s)\{\{.*?\}\}").replace_all(&plain, "\0");
    let mut open = None;
    let commands = plain
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    commands.flat_map(str::chars).any(|character| {
        match (open, character) {
            (None, '"' | '\'') => open = Some(character),
            (Some(quote), _) if quote == character => open = None,
            _ => {}
        }
        open.is_some() && character == '\0'
    })
}
