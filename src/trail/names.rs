//! Which resources a call is about. A denial names an ARN where the later success names a parameter, so both are
//! reduced to the bare name and hashed. Stores hold these hashes, so they are fixed.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::json::Json;
use super::record::Record;
use crate::model::Arn;

/// Unused places are 0. The first is the one that stands for the call.
pub(crate) type Names = [u32; 3];

/// The key of a resource in a call logged by `account`, or 0 when the text names none in particular.
pub(crate) fn name_key(resource: &str, account: &str) -> u32 {
    let arn = Arn::parse(resource);
    let name = bare_name(resource, arn);
    if name.is_empty() || name.ends_with('*') {
        return 0;
    }
    let owner = match arn {
        // Their ids are unique, and are given bare even across accounts.
        Some(arn) if matches!(arn.service, "kms" | "ec2") => None,
        Some(arn) => Some(arn.account),
        None => resource
            .strip_prefix("https://sqs.")
            .and_then(|url| url.split('/').nth(1)),
    };
    // A namesake in another account is another resource.
    let seed = owner
        .filter(|owner| *owner != account)
        .and_then(|owner| owner.parse().ok())
        .unwrap_or(0);
    xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), seed) as u32 | 1
}

fn bare_name<'r>(resource: &'r str, arn: Option<Arn<'r>>) -> &'r str {
    let Some(arn) = arn else {
        let name = if resource.starts_with("https://sqs.") {
            resource.rsplit('/').next().unwrap_or(resource)
        } else {
            resource
        };
        // IAM's denials say `role NAME`.
        let kinds = [
            "role ",
            "user ",
            "group ",
            "policy ",
            "instance profile ",
            "alias/",
            "/",
        ];
        return kinds
            .iter()
            .find_map(|kind| name.strip_prefix(kind))
            .unwrap_or(name);
    };
    let name = arn
        .resource
        .get(arn.kind().len() + 1..)
        .unwrap_or(arn.resource);
    let name = name[..name
        .bytes()
        .position(|byte| byte == b':')
        .unwrap_or(name.len())]
        .trim_start_matches('/');
    match arn.service {
        "s3" => arn.resource,
        "secretsmanager" => name
            .rsplit_once('-')
            .filter(|parts| parts.1.len() == 6)
            .map_or(name, |parts| parts.0),
        "ssm" | "logs" | "ecr" | "kms" => name,
        "dynamodb" | "cloudformation" => name.split('/').next().unwrap_or(name),
        _ => name.rsplit('/').next().unwrap_or(name),
    }
}

/// The instance profile that a call hands over, by name or ARN.
pub(crate) fn profile_parameter<'a>(record: &Record<'a>) -> Option<Json<'a>> {
    fn search(value: Json<'_>, depth: u8) -> Option<Json<'_>> {
        value
            .members()
            .find_map(|(key, value)| match key.is_key("iamInstanceProfile") {
                true => [value, value.get("name"), value.get("arn")]
                    .into_iter()
                    .find(|name| name.is_text()),
                false if depth > 0 => search(value, depth - 1),
                false => None,
            })
    }
    static MENTION: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("amInstanceProfile"));
    let parameters = record.fields.parameters;
    (matches!(record.service, "ec2" | "autoscaling")
        && MENTION.find(&parameters.searchable()).is_some())
    .then(|| search(parameters, 2))?
}

pub(crate) fn names_of(record: &Record<'_>) -> Names {
    let parameters = record.fields.parameters;
    let only = |name: &str| [name_key(name, record.account), 0, 0];
    if record.service == "s3" {
        let (bucket, object) = (
            parameters.get("bucketName").text(),
            parameters.get("key").text(),
        );
        return if object.is_empty() {
            only(&bucket)
        } else {
            only(&[&bucket, "/", &object].concat())
        };
    }
    if record.operation.starts_with("AssumeRole") {
        return only(&parameters.get("roleArn").text());
    }
    let listed = record
        .fields
        .resources
        .items()
        .map(|resource| resource.get("ARN"));
    // The first three by their keys, so that the order of the members does not matter.
    let mut named = [const { None }; 3];
    for (key, value) in parameters.members().filter(|(_, value)| value.is_text()) {
        let mut entry = Some((key.text(), value)).filter(|(key, _)| names_a_resource(key));
        for place in &mut named {
            let comes_first = |(key, _): &(Cow<'_, str>, _)| {
                place
                    .as_ref()
                    .is_none_or(|(known, _): &(Cow<'_, str>, _)| key < known)
            };
            if entry.as_ref().is_some_and(comes_first) {
                std::mem::swap(place, &mut entry);
            }
        }
    }
    let named = named.into_iter().flatten().map(|(_, value)| value);
    let mut names = [0; 3];
    let mut count = 0;
    for name in profile_parameter(record)
        .into_iter()
        .chain(named)
        .chain(listed)
    {
        let key = name_key(&name.text(), record.account);
        if key != 0 && !names.contains(&key) {
            names[count] = key;
            count += 1;
            if count == names.len() {
                break;
            }
        }
    }
    names
}

fn names_a_resource(key: &str) -> bool {
    // The last eight letters in lower case, so that each ending is one comparison.
    let tail = key
        .bytes()
        .rev()
        .take(8)
        .fold((0_u64, 0), |(tail, shift), byte| {
            (tail | u64::from(byte | 0x20) << shift, shift + 8)
        })
        .0;
    let ends = |ending: &[u8]| {
        tail << (64 - 8 * ending.len())
            == ending
                .iter()
                .fold(0_u64, |word, &byte| word << 8 | u64::from(byte))
                << (64 - 8 * ending.len())
    };
    let is_named = ends(b"name")
        | ends(b"id")
        | ends(b"arn")
        | ends(b"url")
        | ends(b"entifier")
        | ends(b"role")
        | ends(b"cluster")
        | ends(b"service");
    is_named && !ends(b"equestid") && !ends(b"ersionid")
}

/// A table, since random key ids defeat the prediction of branches.
static IN_AN_ARN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b':' | b'/' | b'-' | b'_');
        byte += 1;
    }
    table
};

/// The keys, aliases, roles and OIDC providers whose existence a successful call shows.
pub(crate) fn sightings(record: &Record<'_>, see: &mut dyn FnMut(&str)) {
    static KMS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(":kms:"));
    let fields = record.fields;
    if record.operation.starts_with("AssumeRole") {
        let provider = (record.operation == "AssumeRoleWithWebIdentity")
            .then(|| fields.response.get("provider"));
        let arns = std::iter::once(fields.parameters.get("roleArn"))
            .chain(provider)
            .map(Json::text);
        return arns
            .filter(|arn| arn.starts_with("arn:"))
            .for_each(|arn| see(&arn));
    }
    if record.operation == "GetOpenIDConnectProvider" {
        return see(&fields.parameters.get("openIDConnectProviderArn").text());
    }
    for part in [fields.resources, fields.parameters, fields.response]
        .into_iter()
        .filter(|part| part.0.len() > "arn:aws:kms:::key/".len())
    {
        let text = &*part.searchable();
        for at in KMS.find_iter(text) {
            let is_part = |byte: &&u8| IN_AN_ARN[usize::from(**byte)];
            let (start, end) = (
                at - text[..at].iter().rev().take_while(is_part).count(),
                at + text[at..].iter().take_while(is_part).count(),
            );
            // A pattern in a policy shows nothing.
            let arn = std::str::from_utf8(&text[start..end])
                .ok()
                .filter(|_| text.get(end) != Some(&b'*'));
            if let Some(arn) = arn.filter(|arn| {
                Arn::parse(arn).is_some_and(|arn| arn.resource.len() > "alias/".len())
            }) {
                see(arn);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namesake_in_another_account_has_another_key() {
        let key = |resource| name_key(resource, "1");
        assert_ne!(key("arn:aws:iam::2:role/ci"), key("arn:aws:iam::3:role/ci"));
        assert_ne!(
            key("arn:aws:sqs:eu-west-1:2:jobs"),
            key("https://sqs.eu-west-1.amazonaws.com/1/jobs")
        );
        assert_eq!(
            key("arn:aws:sqs:eu-west-1:2:jobs"),
            key("https://sqs.eu-west-1.amazonaws.com/2/jobs")
        );
    }

    #[test]
    fn an_arn_and_its_parameter_share_a_key() {
        let name_key = |resource| name_key(resource, "1");
        for (arn, parameter) in [
            (
                "arn:aws:secretsmanager:eu-west-1:1:secret:app/db-AbC123",
                "app/db",
            ),
            ("arn:aws:ssm:eu-west-1:1:parameter/app/db", "/app/db"),
            ("arn:aws:iam::1:role/team/ci", "ci"),
            ("role ci", "ci"),
            (
                "arn:aws:dynamodb:eu-west-1:1:table/orders/index/by-day",
                "orders",
            ),
            (
                "arn:aws:logs:eu-west-1:1:log-group:/aws/lambda/f:log-stream:x",
                "/aws/lambda/f",
            ),
            (
                "arn:aws:sqs:eu-west-1:1:jobs",
                "https://sqs.eu-west-1.amazonaws.com/1/jobs",
            ),
            ("arn:aws:s3:::b/k/1", "b/k/1"),
        ] {
            assert_eq!(name_key(arn), name_key(parameter), "{arn}");
        }
        assert_ne!(
            name_key("arn:aws:ssm:eu-west-1:1:parameter/app/db"),
            name_key("/other/db")
        );
        assert_eq!(name_key("arn:aws:ec2:eu-west-1:1:instance/*"), 0);
    }
}
