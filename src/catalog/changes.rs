//! The calls that can change who may do what. `history` reads each as an `Edit`.

/// A pattern for the event source and name of every such call. SQL engines select by it.
pub(crate) const CHANGE_OPERATIONS: &str = "^(iam|organizations)[.].* \
    (Create|Delete|Put|Attach|Detach|Add|Remove|Update|Set|Move)\
    |^kms[.].* (CreateKey|DeleteKey|PutKeyPolicy|(Dis|En)ableKey|(Schedule|Cancel)KeyDeletion\
    |(Create|Update|Delete)Alias|CreateGrant)$\
    |^s3.* (CreateBucket|(Put|Delete)(BucketPolicy|.*PublicAccessBlock))$";

const IAM_VERBS: [&str; 10] = [
    "Create", "Delete", "Put", "Attach", "Detach", "Add", "Remove", "Update", "Set", "Move",
];

/// The same as `CHANGE_OPERATIONS`, and fast enough for every record.
#[inline]
pub(crate) fn may_change_access(service: &str, operation: &str) -> bool {
    match service {
        "iam" | "organizations" => IAM_VERBS.iter().any(|verb| operation.starts_with(verb)),
        "kms" => matches!(
            operation,
            "CreateKey"
                | "DeleteKey"
                | "PutKeyPolicy"
                | "DisableKey"
                | "EnableKey"
                | "ScheduleKeyDeletion"
                | "CancelKeyDeletion"
                | "CreateAlias"
                | "UpdateAlias"
                | "DeleteAlias"
                | "CreateGrant"
        ),
        "s3" | "s3-control" => {
            let setting = operation
                .strip_prefix("Put")
                .or(operation.strip_prefix("Delete"));
            operation == "CreateBucket"
                || setting.is_some_and(|setting| {
                    setting == "BucketPolicy" || setting.ends_with("PublicAccessBlock")
                })
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pattern_and_the_function_agree() {
        let pattern = regex::Regex::new(CHANGE_OPERATIONS).unwrap();
        for (call, changes) in [
            ("iam DetachRolePolicy", true),
            ("iam GetRole", false),
            ("organizations MoveAccount", true),
            ("kms DeleteKey", true),
            ("kms CancelKeyDeletion", true),
            ("kms GenerateDataKey", false),
            ("s3 PutBucketPolicy", true),
            ("s3 DeleteAccountPublicAccessBlock", true),
            ("s3 PutObject", false),
            ("ec2 CreateVpc", false),
        ] {
            let (service, operation) = call.split_once(' ').unwrap();
            assert_eq!(may_change_access(service, operation), changes, "{call}");
            let logged = format!("{service}.amazonaws.com {operation}");
            assert_eq!(pattern.is_match(&logged), changes, "{call}");
        }
    }
}
