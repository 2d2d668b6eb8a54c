//! Error codes, which every SDK frames differently and CloudTrail spells differently again.

use crate::text::pattern;

/// The code in lower case, without the affixes that differ between clients and CloudTrail.
pub(crate) fn normal_code(code: &str) -> String {
    let code = code.to_ascii_lowercase();
    let bare = code
        .strip_prefix("client.")
        .or_else(|| code.strip_prefix("server."))
        .unwrap_or(&code);
    bare.strip_suffix("exception").unwrap_or(bare).to_owned()
}

/// Takes a normalised code.
pub(crate) fn is_denial_code(code: &str) -> bool {
    code.ends_with("accessdenied")
        || matches!(
            code,
            "unauthorizedoperation"
                | "unauthorized"
                | "forbidden"
                | "authorizationerror"
                | "notauthorized"
                | "403"
        )
}

const CODE_STARTS: [&str; 22] = [
    "Invalid",
    "NoSuch",
    "Malformed",
    "Unauthorized",
    "Expired",
    "Insufficient",
    "MissingAuth",
    "MissingParam",
    "Unrecognized",
    "SignatureDoes",
    "RequestTime",
    "RequestExpired",
    "NoCredential",
    "OptIn",
    "Client.",
    "Server.",
    "Unsupported",
    "Incomplete",
    "IDP",
    "PackedPolicy",
    "AccessControlList",
    "TokenRefresh",
];
const CODE_ENDS: [&str; 14] = [
    "Exception",
    "Error",
    "Fault",
    "Denied",
    "NotFound",
    "Exists",
    "Exceeded",
    "Failure",
    "Conflict",
    "Malformed",
    "Violation",
    "Entity",
    "InUse",
    "Disabled",
];
/// Exception classes of SDKs and languages, which say nothing of what AWS answered.
const WRAPPERS: [&str; 16] = [
    "ClientError",
    "RequestError",
    "RuntimeError",
    "RuntimeException",
    "IOException",
    "ExecutionException",
    "CompletionException",
    "SdkClientException",
    "SdkException",
    "ServiceException",
    "ServiceError",
    "ValueError",
    "TypeError",
    "OSError",
    "SerializationError",
    "HttpErrorResponseException",
];

fn is_wrapper(word: &str) -> bool {
    // Java's SDK names a class after each service.
    let services = [
        "S3",
        "Sts",
        "Iam",
        "Ec2",
        "Kms",
        "Sqs",
        "Sns",
        "Ssm",
        "Ecr",
        "Eks",
        "Lambda",
        "DynamoDb",
        "SecretsManager",
        "Glue",
    ];
    WRAPPERS.contains(&word)
        || ["Amazon", "AWS"]
            .iter()
            .any(|start| word.starts_with(start))
            && !word.starts_with("AWSOrganizations")
        || word
            .strip_suffix("Exception")
            .is_some_and(|name| services.contains(&name))
}

fn looks_like_a_code(word: &str) -> bool {
    let shaped = CODE_STARTS
        .iter()
        .any(|start| word.len() > start.len() && word.starts_with(start))
        || CODE_ENDS
            .iter()
            .any(|end| word.len() > end.len() && word.ends_with(end))
        || ["Invalid", "Expired", "NotAuthorized", "NotFound"]
            .iter()
            .any(|part| word[1..].contains(part));
    // EC2 refines a code after a dot.
    (shaped
        || word
            .split_once('.')
            .is_some_and(|(general, _)| looks_like_a_code(general)))
        && !is_wrapper(word)
}

/// The codes in a pasted error, the one that best stands for it first.
pub(super) fn codes_in(text: &str) -> Vec<&str> {
    let groups = |pattern: &'static regex::Regex| {
        pattern
            .captures_iter(text)
            .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
    };
    let framed = groups(pattern!(
        r"An error occurred \(([A-Za-z0-9.]+)\)|api error ([A-Za-z0-9.]+):| error \(([A-Za-z0-9.]+)\) occurred|<Code>([A-Za-z0-9.]+)</Code>"
    ));
    let words = || {
        let is_part = |character: char| character.is_ascii_alphanumeric() || character == '.';
        text.split(move |character| !is_part(character))
            .filter_map(|word| {
                let (before, after) = text.split_at(word.as_ptr().addr() - text.as_ptr().addr());
                let after = &after[word.len()..];
                // Java, Python, Ruby and .NET qualify the class with its namespace.
                let is_qualified =
                    word.starts_with("Amazon.") || word.starts_with(char::is_lowercase);
                let word = word.trim_end_matches('.');
                let word = if is_qualified {
                    word.rsplit('.').next()?
                } else {
                    word
                };
                (word.starts_with(char::is_uppercase) && !before.ends_with(['/', '-', '_']))
                    .then_some((word, after))
            })
    };
    let heads_a_message = |after: &str| {
        after.starts_with(": ")
            || after == ":"
            || after.starts_with("]: ")
            || after.starts_with(" (")
    };
    let inline = words()
        .filter(|(word, after)| heads_a_message(after) && looks_like_a_code(word))
        .map(|(word, _)| word);
    let labelled = groups(pattern!(
        r#"(?:[Cc]ode|__type|errorType)["']?(?: ?[:=] ?|>)["']?([A-Z][a-zA-Z0-9]{3,}(?:\.[A-Z][A-Za-z0-9]+)*)"#
    ));
    // Go's SDKs put any code in one place, whatever its shape.
    let by_place = groups(pattern!(
        r"Request(?:ID|Id): [^ ]*, ([A-Z][A-Za-z0-9.]+): |: (Forbidden|Throttling|NotFound|BadRequest|[A-Z][a-z]+[A-Z][a-z][A-Za-z.]*): [^:]* status code: "
    ));
    let anywhere = words()
        .filter(|(word, after)| {
            looks_like_a_code(word)
                && word[1..].contains(char::is_uppercase)
                && !after.starts_with(['(', '/', '-', '_'])
        })
        .map(|(word, _)| word);
    let mut codes = Vec::new();
    // Java wraps AWS's exception in others, and gives the code under a label.
    let is_foreign = |word: &&str| {
        word.ends_with("Exception")
            && text.contains(&format!(".{word}"))
            && text.contains("; Error Code: ")
    };
    for code in framed
        .chain(inline.filter(|word| !is_foreign(word)))
        .chain(labelled)
        .chain(by_place.filter(|code| *code != "HostID"))
        .chain(anywhere)
        .take(32)
    {
        if !codes.contains(&code) {
            codes.push(code);
        }
    }
    codes
}
