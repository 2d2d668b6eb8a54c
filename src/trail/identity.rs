//! Who made a call, for every type of `userIdentity`.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::json::{Json, string_length};
use crate::model::{Arn, WebIdentity};

/// A name that is the same for all sessions. A role's ARN loses its path, as it does in messages.
pub(super) fn actor(identity: Json<'_>) -> Cow<'_, str> {
    let role_of = |arn: &str| {
        Arn::parse(arn)
            .filter(Arn::is_role)
            .map(|role| Arn::iam(role.partition, role.account, "role", role.name()))
    };
    let own = own_arn(identity).text();
    if let Some(role) = role_of(&own) {
        return role.into();
    }
    let issuer = (own.is_empty() || own.contains(":federated-user/"))
        .then(|| issuer(identity))
        .filter(|issuer| !issuer.is_empty());
    match issuer.unwrap_or(own) {
        arn if arn.is_empty() => without_arn(identity),
        arn => role_of(&arn).map_or(arn, Cow::Owned),
    }
}

/// CloudTrail writes it before any nested object, where one search finds it.
fn own_arn(identity: Json<'_>) -> Json<'_> {
    static KEY: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(",\"arn\":\""));
    let text = identity.0;
    let start = KEY
        .find(text)
        .filter(|&at| text[0] == b'{' && memchr::memchr(b'{', &text[1..at.max(1)]).is_none())
        .map(|at| at + KEY.needle().len() - 1);
    start
        .and_then(|start| Some(Json(&text[start..start + string_length(&text[start..])?])))
        .unwrap_or_else(|| identity.get("arn"))
}

fn issuer(identity: Json<'_>) -> Cow<'_, str> {
    identity
        .get("sessionContext")
        .get("sessionIssuer")
        .get("arn")
        .text()
}

fn without_arn(identity: Json<'_>) -> Cow<'_, str> {
    let text = |key| identity.get(key).text();
    let account = text("accountId");
    match text("type").as_ref() {
        "IAMUser" if !account.is_empty() && !text("userName").is_empty() => {
            Arn::iam("aws", &account, "user", &text("userName")).into()
        }
        "Root" if !account.is_empty() => format!("arn:aws:iam::{account}:root").into(),
        "AWSAccount" if account.to_ascii_lowercase().starts_with("anonymous") => "anonymous".into(),
        "AWSAccount" if text("invokedBy").is_empty() => {
            format!("a caller in account {account}").into()
        }
        "IdentityCenterUser" => identity.get("onBehalfOf").get("userId").text(),
        _ => ["invokedBy", "userName", "principalId", "accountId"]
            .into_iter()
            .map(text)
            .find(|name| !name.is_empty())
            .unwrap_or_default(),
    }
}

/// Whether this is the resource owner's copy of a cross-account call, which does not name the caller.
pub(super) fn is_owners_copy(identity: Json<'_>) -> bool {
    identity.get("type").text() == "AWSAccount"
}

pub(super) fn web_identity(identity: Json<'_>) -> Option<Box<WebIdentity>> {
    if identity.get("type").text() != "WebIdentityUser" {
        return None;
    }
    let [provider, subject, whole] = ["identityProvider", "userName", "principalId"]
        .map(|key| identity.get(key).text().into_owned());
    // `provider:audience:subject`, and each part may hold colons.
    let audience = whole
        .strip_prefix(&provider)
        .and_then(|rest| rest.strip_suffix(&subject))
        .unwrap_or_default()
        .trim_matches(':');
    Some(Box::new(WebIdentity {
        audience: audience.to_owned(),
        provider,
        subject,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_identity_type_has_an_actor() {
        for (identity, expected) in [
            (
                r#"{"type":"AssumedRole","arn":"arn:aws:sts::1:assumed-role/ci/run-7"}"#,
                "arn:aws:iam::1:role/ci",
            ),
            (
                r#"{"type":"Role","sessionContext":{"sessionIssuer":{"arn":"arn:aws:iam::1:role/team/ci"}}}"#,
                "arn:aws:iam::1:role/ci",
            ),
            (
                r#"{"arn":"arn:aws:sts::1:federated-user/f","sessionContext":{"sessionIssuer":{"arn":"arn:aws:iam::1:user/u"}}}"#,
                "arn:aws:iam::1:user/u",
            ),
            (
                r#"{"type":"IAMUser","accountId":"1","userName":"u"}"#,
                "arn:aws:iam::1:user/u",
            ),
            (
                r#"{"type":"AWSService","invokedBy":"ec2.amazonaws.com"}"#,
                "ec2.amazonaws.com",
            ),
            (
                r#"{"type":"AWSAccount","accountId":"2","principalId":"AROA"}"#,
                "a caller in account 2",
            ),
            (
                r#"{"type":"WebIdentityUser","userName":"repo:a/b","principalId":"p:aud:repo:a/b"}"#,
                "repo:a/b",
            ),
            (
                r#"{"type":"IdentityCenterUser","onBehalfOf":{"userId":"u-1"}}"#,
                "u-1",
            ),
            ("7", ""),
        ] {
            assert_eq!(actor(Json(identity.as_bytes())), expected);
        }
    }
}
