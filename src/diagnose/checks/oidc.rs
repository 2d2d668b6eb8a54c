//! Web identity tokens and their providers.

use std::sync::Arc;

use super::layers::{judge_layer, verdict};
use super::outcome::{NEEDS_IAM, NEEDS_LOGS, Outcome, Proof, SILENT, Weight};
use crate::diagnose::authorize::authorize;
use crate::diagnose::case::Case;
use crate::text::printable;
use crate::model::{Arn, Confidence, Layer, Time};
use crate::policy::{Miss, Request, Truth, wildcard_match};
use crate::snapshot::Listing;
use crate::trail::{Edit, Entity, Kind};

pub(super) fn claims_differ(case: &Case<'_>) -> Outcome {
    let outcome = if case.authorization().is_some() {
        judge_layer(case, Layer::Trust, |_| true)
    } else {
        from_paste(case)
    };
    let Outcome::Holds(mut proof) = outcome else {
        return outcome;
    };
    let Some(authorization) = proof.authorization.clone() else {
        return Outcome::Holds(proof);
    };
    let Some(cited) = authorization
        .layer(Layer::Trust)
        .and_then(|result| result.deciding())
    else {
        return Outcome::Holds(proof);
    };
    // Anyone can send a token from a repository of their own, and no fix should let them in.
    let trusted = || {
        let conditions = cited
            .policy
            .statements
            .iter()
            .flat_map(|statement| &statement.conditions);
        conditions
            .flat_map(|condition| condition.wanted())
            .filter_map(owner_in)
    };
    let is_stranger = |owner: &String| {
        trusted().next().is_some() && !trusted().any(|pattern| wildcard_match(&pattern, owner))
    };
    if let Some(owner) = case
        .about
        .subject
        .as_deref()
        .and_then(owner_in)
        .filter(is_stranger)
    {
        proof.authorization = None;
        proof.values.push(("other_owner", owner));
    }
    let role = case.about.role.as_deref().map_or("the role", Arn::name_of);
    if cited.miss == Some(Miss::Principal) {
        let (provider, trusted) = (
            &authorization.request.principal,
            cited
                .statement()
                .principal_names()
                .collect::<Vec<_>>()
                .join(" and "),
        );
        proof.summary = Some(
            printable(&format!(
                "The token came through {provider}, but the trust policy of {role} names {trusted}."
            ))
            .into_owned(),
        );
        return Outcome::Holds(proof);
    }
    let Some(condition) = cited.condition().filter(|condition| !condition.negated) else {
        return Outcome::Holds(proof);
    };
    let (claim, wanted) = (
        condition.key.rsplit(':').next().unwrap_or_default(),
        condition.wanted().collect::<Vec<_>>().join(" or "),
    );
    let hint = match authorization.request.context.get(&condition.key) {
        _ if condition.has_dead_wildcard() => {
            format!(", and {} takes * literally", condition.operator)
        }
        Some([actual])
            if condition
                .wanted()
                .any(|wanted| wanted.eq_ignore_ascii_case(actual)) =>
        {
            ", which differs in letter case".into()
        }
        _ => String::new(),
    };
    proof.summary = match authorization.request.context.get(&condition.key) {
        Some([actual]) => Some(format!(
            "The token's {claim} is {actual}, but the trust policy of {role} wants {wanted}{hint}."
        )),
        _ if !hint.is_empty() => Some(format!(
            "The trust policy of {role} wants the {claim} {wanted}{hint}."
        )),
        _ => None,
    }
    .map(|summary| printable(&summary).into_owned());
    Outcome::Holds(proof)
}

/// The organization or group in a GitHub or GitLab subject, in lower case.
fn owner_in(subject: &str) -> Option<String> {
    let path = subject
        .strip_prefix("repo:")
        .or(subject.strip_prefix("project_path:"))?;
    path.split(['/', '@']).next().map(str::to_ascii_lowercase)
}

/// A pasted error names no provider, so the one that the role trusts stands in.
fn from_paste(case: &Case<'_>) -> Outcome {
    let Some(role) = &case.about.role else {
        return NEEDS_LOGS;
    };
    let Some(policy) = case
        .world
        .role(role, case.at)
        .trust
        .value
        .and_then(|trust| {
            case.world.policy(
                &format!("the trust policy of {}", Arn::name_of(role)),
                trust,
            )
        })
    else {
        return NEEDS_IAM;
    };
    let providers: Vec<_> = policy
        .statements
        .iter()
        .flat_map(|statement| statement.principal_names())
        .filter(|name| name.contains(":oidc-provider/"))
        .collect();
    let Some(provider) = providers
        .first()
        .filter(|first| providers.iter().all(|other| other == *first))
    else {
        return NEEDS_LOGS;
    };
    let mut request = Request::new(provider, "sts:AssumeRoleWithWebIdentity", Some(role));
    let issuer = provider
        .split_once("oidc-provider/")
        .map_or("", |parts| parts.1);
    for (claim, value) in [("sub", &case.about.subject), ("aud", &case.about.audience)] {
        value
            .iter()
            .for_each(|value| request.context.set(format!("{issuer}:{claim}"), [value]));
    }
    let authorization = Arc::new(authorize(case.world, request, case.at, true));
    let Some(result) = authorization.layer(Layer::Trust) else {
        return NEEDS_IAM;
    };
    match result.blocks() {
        Truth::Yes => verdict(case, &authorization, result, Weight::Shows).holds(),
        Truth::Maybe => Proof {
            confidence: Confidence::Possible,
            ..verdict(case, &authorization, result, Weight::Text)
        }
        .holds(),
        Truth::No => SILENT,
    }
}

pub(super) fn provider_absent(case: &Case<'_>) -> Outcome {
    let account = case
        .about
        .role
        .as_deref()
        .and_then(Arn::parse)
        .map_or(case.account(), |role| role.account);
    let Some(url) = case.about.oidc_url.as_ref().filter(|url| {
        !["accounts.google.com", "cognito-identity.amazonaws.com"].contains(&url.as_str())
    }) else {
        return SILENT;
    };
    let logged = case
        .world
        .existed(&Entity::new(Kind::Provider, account, url), case.at);
    let stored = case.world.account(account).and_then(|account| {
        let is_there = account.oidc_providers.contains_key(url);
        (is_there || account.complete.contains(&Listing::OidcProviders)).then_some(is_there)
    });
    match logged.value.or(stored) {
        Some(false) => Proof::from_known(
            case,
            Weight::Decisive,
            &logged,
            account,
            &format!("account {account} has no OIDC provider for {url}"),
        )
        .holds(),
        Some(true) => Outcome::Fails(format!("the account has a provider for {url}")),
        None => NEEDS_IAM,
    }
}

pub(super) fn provider_known(case: &Case<'_>) -> Outcome {
    let world = case.world;
    let accounts = world
        .snapshot
        .accounts
        .iter()
        .filter(|(id, _)| case.account().is_empty() || *id == case.account());
    let stored: Vec<_> = accounts
        .flat_map(|(id, account)| {
            account
                .oidc_providers
                .iter()
                .map(move |(url, provider)| (id, url, provider))
        })
        .filter(|(_, url, _)| {
            case.about
                .oidc_url
                .as_ref()
                .is_none_or(|wanted| wanted == *url)
        })
        .collect();
    let mut proof = Proof::likely(Weight::Text, []);
    if let [(account, url, provider)] = stored[..] {
        proof = Proof::likely(
            Weight::Text,
            [world.cite_file(account, &format!("{} exists", provider.arn))],
        )
        .with("oidc_arn", &provider.arn)
        .with("oidc_url", url);
    }
    if let Some(url) = &case.about.oidc_url {
        let changes = world
            .history
            .changes_to(&Entity::new(Kind::Provider, case.account(), url));
        if let Some(created) = changes
            .rev()
            .find(|change| change.time <= case.at && matches!(change.edit, Edit::Created { .. }))
        {
            proof.evidence.push(world.cite_change(created, ""));
            // One role often deploys many configurations, so only the same session shows that this one made it.
            let is_own = created.by_terraform
                && case.event().is_some_and(|event| {
                    event.session == created.session && Time(created.time.0 + 3600) >= event.time
                });
            proof.values.extend(is_own.then(|| ("owned", "yes".into())));
        }
    }
    if proof.evidence.is_empty() {
        SILENT
    } else {
        proof.holds()
    }
}
