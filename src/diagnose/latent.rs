//! Faults in IAM's state that no call has run into yet.

use minijinja::Value;

use super::finding::{fingerprint, plain};
use super::rules::RuleSet;
use super::world::World;
use crate::text::printable;
use crate::model::{Arn, Confidence, Facts, Finding, Time};
use crate::policy::Statement;
use crate::snapshot::{Account, Listing};

struct Fault {
    rule: &'static str,
    resource: String,
    summary: String,
    values: Vec<(&'static str, String)>,
}

/// Leaves out what `active` already reports.
pub(super) fn findings(rules: &RuleSet, world: &World<'_>, active: &[Finding]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, account) in &world.snapshot.accounts {
        for Fault {
            rule,
            resource,
            summary,
            mut values,
        } in faults(world, id, account)
        {
            let name = Arn::name_of(&resource);
            let is_active = |finding: &Finding| {
                finding.rule == rule
                    && finding
                        .facts
                        .resource
                        .as_deref()
                        .is_some_and(|own| Arn::name_of(own) == name)
            };
            let Some(rule) = rules.get(rule).filter(|_| !active.iter().any(is_active)) else {
                continue;
            };
            let partition = Arn::parse(&resource).map_or("aws", |arn| arn.partition);
            values.extend([
                ("account", id.clone()),
                ("partition", partition.into()),
                ("proven", "yes".into()),
                ("text", " ".into()),
                ("nearby", " ".into()),
            ]);
            let facts = Facts {
                resource: Some(resource.clone()),
                account: Some(id.clone()),
                ..Facts::default()
            };
            let finding = plain(
                rule,
                &Value::from_pairs(values),
                facts,
                fingerprint(&rule.id, "", &resource),
            );
            let evidence = vec![world.cite_file(
                id,
                &format!("seen in {resource}, though no failure in the inputs comes from it yet"),
            )];
            findings.push(Finding {
                confidence: Confidence::Confirmed,
                summary: printable(&summary).into_owned(),
                evidence,
                input: Some(account.origin.clone()),
                ..finding
            });
        }
    }
    findings.dedup_by(|one, other| one.fingerprint == other.fingerprint);
    findings
}

fn faults<'w>(world: &World<'w>, id: &str, account: &'w Account) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (name, profile) in account
        .instance_profiles
        .iter()
        .filter(|(name, _)| world.profile(id, name, Time::MAX).role.value == Some(None))
    {
        let summary = format!(
            "The instance profile {name} has no role, so whatever is launched with it fails or gets no credentials."
        );
        faults.push(Fault {
            rule: "instance-profile-no-role",
            resource: profile.arn.clone(),
            summary,
            values: vec![("profile", name.clone())],
        });
    }
    for (name, role) in &account.roles {
        let Some(trust) = role
            .trust
            .as_ref()
            .and_then(|trust| world.policy(&format!("the trust policy of {name}"), trust))
        else {
            continue;
        };
        let allows = || trust.statements.iter().filter(|statement| statement.allows);
        let principals = || allows().flat_map(Statement::principal_names);
        let mut add = |rule, summary, more: &[(&'static str, &str)]| {
            let own = [
                ("role", role.arn.as_str()),
                ("role_name", name),
                ("role_account", id),
            ];
            faults.push(Fault {
                rule,
                resource: role.arn.clone(),
                summary,
                values: own
                    .iter()
                    .chain(more)
                    .map(|&(key, value)| (key, value.to_owned()))
                    .collect(),
            });
        };
        let profile = account
            .instance_profiles
            .iter()
            .find(|(_, profile)| profile.role.as_ref() == Some(&role.arn));
        if let Some((profile, _)) = profile.filter(|_| {
            !principals()
                .any(|principal| principal.starts_with("ec2.amazonaws.com") || principal == "*")
        }) {
            let summary = format!(
                "{name} is in the instance profile {profile} but does not trust ec2.amazonaws.com, so instances get no credentials."
            );
            add(
                "service-role-trust",
                summary,
                &[("service_principal", "ec2.amazonaws.com")],
            );
        }
        if let Some(condition) = allows()
            .flat_map(|statement| &statement.conditions)
            .find(|test| test.key.ends_with(":sub") && !test.negated && test.has_dead_wildcard())
        {
            let summary = format!(
                "The trust policy of {name} has a * under {}, which takes it literally, so no token matches that subject.",
                condition.operator
            );
            add(
                "oidc-trust-mismatch",
                summary,
                &[("oidc_url", condition.key.trim_end_matches(":sub"))],
            );
        }
        let issuers = principals().filter_map(|principal| {
            Some((
                principal,
                principal.split_once(&format!(":{id}:oidc-provider/"))?.1,
            ))
        });
        for (arn, url) in issuers.filter(|(_, url)| {
            account.complete.contains(&Listing::OidcProviders)
                && !account.oidc_providers.contains_key(*url)
        }) {
            add(
                "oidc-provider-missing",
                format!("{name} trusts {url}, but the account has no OIDC provider for it."),
                &[("oidc_url", url), ("oidc_arn", arn)],
            );
        }
        // IAM shows a deleted principal by its unique id.
        if let Some(deleted) = principals().find(|principal| {
            principal.len() >= 20
                && ["AROA", "AIDA"]
                    .iter()
                    .any(|start| principal.starts_with(start))
        }) {
            add(
                "invalid-principal",
                format!(
                    "The trust policy of {name} names {deleted}, a deleted principal; one made again under the same name is not trusted."
                ),
                &[],
            );
        }
    }
    faults
}
