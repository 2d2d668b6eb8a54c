//! Reads AWS's wording into facts. One grammar serves pastes and records.

mod call;
mod code;
mod decoded;
mod denial;

pub(crate) use call::{service_of, without_api_version};
pub(crate) use code::{is_denial_code, normal_code};
pub(crate) use decoded::from_decoded;

use crate::text::{first_word, printable};
use crate::model::{Arn, Event, Facts, Symptom, arns_in, secrets};
use crate::text::pattern;

/// Reads a pasted error, already joined into one line.
pub(crate) fn from_text(text: &str) -> Symptom {
    let text = tidy(text);
    let codes = code::codes_in(&text);
    let mut facts = Facts {
        error_code: codes.first().map(|&code| code.to_owned()),
        ..Facts::default()
    };
    call::read(&text, &mut facts);
    let codes = codes.into_iter().map(normal_code).collect();
    let mut symptom = with_denial(text, facts, codes);
    let Symptom { facts, text, .. } = &mut symptom;
    facts.caller = facts.principal.as_deref().map(Arn::without_session);
    let arns = || {
        [&facts.principal, &facts.resource]
            .into_iter()
            .flatten()
            .filter_map(|arn| Arn::parse(arn))
    };
    let account = arns()
        .map(|arn| arn.account)
        .find(|account| !matches!(*account, "" | "aws"))
        .map(str::to_owned);
    let region = arns()
        .map(|arn| arn.region)
        .find(|region| !region.is_empty())
        .map(str::to_owned);
    facts.account = account;
    facts.region = region.or_else(|| {
        Some(
            pattern!(r"\.([a-z]{2}(?:-gov)?-[a-z]+-[0-9])\.amazonaws\.").captures(text)?[1]
                .to_owned(),
        )
    });
    symptom
}

/// Words a record as the AWS CLI would, so that one rule reads both.
pub(crate) fn from_event(event: &Event) -> Symptom {
    let known = |text: &str| (!text.is_empty()).then(|| printable(text).into_owned());
    let facts = Facts {
        error_code: known(&event.error_code),
        service: known(&event.service),
        operation: known(&event.operation),
        caller: known(&event.actor),
        account: known(&event.account),
        region: known(&event.region),
        ..Facts::default()
    };
    let text = format!(
        "An error occurred ({}) when calling the {} operation: {}",
        event.error_code, event.operation, event.message
    );
    let mut symptom = with_denial(tidy(&text), facts, vec![normal_code(&event.error_code)]);
    symptom.facts.principal = symptom
        .facts
        .principal
        .take()
        .or_else(|| known(&event.session))
        .or_else(|| known(&event.actor));
    symptom.nearby = format!("{} {}", event.user_agent, event.parameters);
    symptom
}

/// The part of a symptom's text that the service itself wrote.
pub(crate) fn service_words(text: &str) -> &str {
    let words = text
        .split_once(" operation:")
        .filter(|_| text.starts_with("An error occurred ("))
        .map_or(text, |parts| parts.1);
    without_trailer(words).trim()
}

/// The message without the ending that identifies one request.
pub(crate) fn without_trailer(message: &str) -> &str {
    let trailer = pattern!(r" ?Encoded authorization failure message| Go to https://| \(Service: ")
        .find(message);
    &message[..trailer.map_or(message.len(), |found| found.start())]
}

/// EC2's encoded authorization message, if the text holds one.
pub(crate) fn encoded_message(text: &str) -> Option<&str> {
    Some(
        pattern!(r"Encoded authorization failure message: ?([A-Za-z0-9_-]+)")
            .captures(text)?
            .get(1)?
            .as_str(),
    )
}

fn tidy(text: &str) -> String {
    let text = printable(text);
    let spaced = text.contains("  ") || !text.is_ascii();
    let text = if spaced {
        text.split_whitespace().collect::<Vec<_>>().join(" ").into()
    } else {
        text
    };
    secrets::scrub(text.trim()).into_owned()
}

fn with_denial(text: String, facts: Facts, codes: Vec<String>) -> Symptom {
    let mut symptom = Symptom {
        denied: codes.iter().any(|code| is_denial_code(code)),
        text,
        facts,
        codes,
        ..Symptom::default()
    };
    denial::read(&mut symptom);
    if symptom.facts.resource.is_none() && symptom.facts.action.is_none() {
        symptom.facts.resource = named_entity(&symptom).map(str::to_owned);
    }
    symptom
}

/// The role, profile, policy or key that a message outside the standard grammar complains of.
fn named_entity(symptom: &Symptom) -> Option<&str> {
    // Terraform echoes the configuration's source after the message.
    let text = symptom.text.split(" in resource \"").next()?;
    if let Some((before, _)) = text.split_once(") for parameter iamInstanceProfile") {
        return before.rsplit_once('(').map(|parts| parts.1);
    }
    if let Some((_, after)) = text.split_once("Invalid IamInstanceProfile: ") {
        return Some(first_word(after));
    }
    arns_in(text).find(|&arn| {
        Some(arn) != symptom.facts.principal.as_deref()
            && Arn::parse(arn).is_some_and(|arn| matches!(arn.service, "iam" | "kms"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Layer;

    #[test]
    fn the_standard_sentence_gives_every_fact() {
        let symptom = from_text(
            "operation error S3: GetObject, https response error StatusCode: 403, RequestID: 15I5LATJPUU3XF6M, api error \
             AccessDenied: User: arn:aws:sts::111122223333:assumed-role/app/i-1 is not authorized to perform: s3:GetObject on \
             resource: \"arn:aws:s3:::b/my file\" with an explicit deny in an identity-based policy: \
             arn:aws:iam::111122223333:policy/no. Go to https://example.com",
        );
        let facts = &symptom.facts;
        assert_eq!(facts.error_code.as_deref(), Some("AccessDenied"));
        assert_eq!(facts.action.as_deref(), Some("s3:GetObject"));
        assert_eq!(facts.resource.as_deref(), Some("arn:aws:s3:::b/my file"));
        assert_eq!(
            facts.caller.as_deref(),
            Some("arn:aws:iam::111122223333:role/app")
        );
        assert_eq!(facts.request_id.as_deref(), Some("15I5LATJPUU3XF6M"));
        assert_eq!(
            (facts.service.as_deref(), facts.operation.as_deref()),
            (Some("s3"), Some("GetObject"))
        );
        assert_eq!(
            (symptom.layer, symptom.explicit_deny),
            (Some(Layer::Identity), true)
        );
        assert_eq!(
            symptom.deny_policy.as_deref(),
            Some("arn:aws:iam::111122223333:policy/no")
        );
    }

    #[test]
    fn each_reason_names_its_layer() {
        for (reason, layer) in [
            (
                "because no permissions boundary allows the s3:X action",
                Some(Layer::Boundary),
            ),
            (
                "with an explicit deny in a sessions policy",
                Some(Layer::Session),
            ),
            (
                "with an explicit deny in a VPC endpoint policy transitively through a service control policy",
                Some(Layer::Scp),
            ),
            (
                "with an explicit deny in the role trust policy",
                Some(Layer::Trust),
            ),
            ("with an explicit deny", None),
            (
                "because the resource does not exist in this Region, no resource-based policies allow access",
                None,
            ),
        ] {
            assert_eq!(
                from_text(&format!(
                    "User: u is not authorized to perform: s3:X {reason}"
                ))
                .layer,
                layer,
                "{reason}"
            );
        }
    }

    #[test]
    fn each_sdk_gives_the_services_own_code() {
        for (text, code) in [
            (
                "ClientError: An error occurred (ExpiredToken) when calling the ListRoles operation: expired",
                "ExpiredToken",
            ),
            (
                "WebIdentityErr: failed caused by: InvalidIdentityToken: No provider",
                "InvalidIdentityToken",
            ),
            (
                "c.a.s.s3.model.AmazonS3Exception: Access Denied (Service: Amazon S3; Error Code: AccessDenied;",
                "AccessDenied",
            ),
            (
                "o.s.BeanCreationException: c.a.AmazonS3Exception: Denied (Service: Amazon S3; Error Code: AccessDenied;",
                "AccessDenied",
            ),
            (
                "A client error (DisabledException) occurred when calling the Decrypt operation",
                "DisabledException",
            ),
            (
                "fleet error(s), AuthFailure.ServiceLinkedRoleCreationNotPermitted: no",
                "AuthFailure.ServiceLinkedRoleCreationNotPermitted",
            ),
            (
                "Not authorized for images: [ami-1] (AuthFailure)",
                "AuthFailure",
            ),
            (
                "last error: Client.InvalidKMSKey.InvalidState: The KMS key",
                "Client.InvalidKMSKey.InvalidState",
            ),
            (
                "operation error IAM: DeleteRole, https response error StatusCode: 409, DeleteConflict: Cannot",
                "DeleteConflict",
            ),
        ] {
            assert_eq!(
                from_text(text).facts.error_code.as_deref(),
                Some(code),
                "{text}"
            );
        }
    }
}
